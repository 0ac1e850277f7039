#include <algorithm>

#include "report/table.h"
#include "report/terminal.h"

namespace runoff {
namespace {

// 11,689,512
std::string with_commas(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) {
    digits.insert(at, ",");
  }
  return digits;
}

std::string describe_opsets(const std::map<std::string, int64_t>& opsets) {
  std::vector<std::string> parts;
  parts.reserve(opsets.size());
  for (const auto& [domain, version] : opsets) {
    parts.push_back(text("{} {}", domain.empty() ? "opset" : domain, version));
  }
  return join(parts, ", ");
}

std::string describe_operators(const std::map<std::string, int64_t>& operators) {
  std::vector<std::pair<std::string, int64_t>> sorted(operators.begin(), operators.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> parts;
  parts.reserve(sorted.size());
  for (const auto& [name, count] : sorted) {
    parts.push_back(text("{}×{}", name, count));
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

std::string describe_native(const Inspection& inspection) {
  if (!inspection.native_lacks.empty()) {
    return "cannot run it: lacks " + list_in_words(inspection.native_lacks);
  }
  if (!inspection.native_refusal.empty()) {
    return "cannot run it: " + inspection.native_refusal;
  }
  return inspection.native_checked
             ? "can run it"
             : "has all these operators; only a run can check how they are used";
}

}  // namespace

std::string render_inspection(const Inspection& inspection, const Style& style) {
  constexpr size_t longest_metadata = 160;
  const Survey& survey = inspection.survey;
  Table values({{""}, {""}});
  for (const ValueInfo& input : inspection.inputs) {
    values.add({{"input", Tone::faint}, {input.name}}, {input.describe()});
  }
  for (const ValueInfo& output : inspection.outputs) {
    values.add({{"output", Tone::faint}, {output.name}}, {output.describe()});
  }

  Table facts({{""}});
  const auto add = [&](const std::string& label, const std::string& words) {
    if (!words.empty()) {
      facts.add({{label, Tone::faint}}, {words});
    }
  };
  add("weights", text("{} values, {}", with_commas(survey.parameters),
                      format_bytes(static_cast<double>(survey.weight_bytes))));
  add("operators", describe_operators(survey.operators));
  add("native", describe_native(inspection));
  add("producer", inspection.producer);
  add("file", inspection.file);
  add("data files", join(inspection.data_files, ", "));
  for (const auto& [key, value] : inspection.metadata) {
    add("metadata", one_line(text("{} = {}", key, value), longest_metadata));
  }
  return style.banner({inspection.model, format_bytes(static_cast<double>(inspection.file_bytes)),
                       survey.precision, describe_opsets(inspection.opsets),
                       text("IR {}", inspection.ir_version)}) +
         "\n" + values.render(style) + "\n" + facts.render(style) +
         style.warnings(inspection.warnings);
}

}  // namespace runoff
