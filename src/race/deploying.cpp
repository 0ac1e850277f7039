#include "race/deploying.h"

#include <algorithm>

#include "os/shell.h"
#include "race/winner.h"
#include "result/json.h"
#include "runtimes/catalog.h"

namespace runoff {
namespace {

std::string spec_text(const Contestant& row) {
  const RuntimeFacts& runtime = find_runtime(row.runtime);
  std::vector<std::string> parts{row.runtime, text("threads={}", row.threads)};
  if (row.device != "cpu") {
    parts.push_back("device=" + row.device);
  }
  if (converts_precision(row.runtime, row.device) && row.precision != "fp32") {
    parts.push_back("precision=" + row.precision);
  }
  if (runtime.host == Host::program) {
    parts.push_back("exec=" + row.location);
  }
  for (const auto& [key, value] : row.options) {
    parts.push_back(option_text(row.runtime, key, value));
  }
  return join(parts, ",");
}

// Whether the model's name and a runtime's spec say all that was measured.
bool is_told_by_spec(const Result& result, const RaceOptions& race) {
  const SubjectOptions& subject = race.subject;
  const bool is_built = !result.workload.exporter.empty() || result.workload.file.empty();
  const auto names_environment = [](const RuntimeSpec& spec) { return !spec.env.empty(); };
  return !result.capacity && subject.weights.empty() && !subject.opset &&
         subject.settings.empty() && subject.settings_file.empty() &&
         !(is_built && (!subject.shapes.empty() || !subject.inputs.empty())) &&
         std::ranges::none_of(parse_runtime_specs(race.runtimes), names_environment);
}

// Python and C++ read a JSON string alike.
std::string literal(const std::string& words) {
  return compact_json(Document(words));
}

}  // namespace

std::vector<std::string> deploying_lines(const Result& result, const RaceOptions& race,
                                         const std::string& file) {
  const auto row = std::ranges::find(result.contestants, result.verdict.winner, &Contestant::name);
  if (!result.timed || row == result.contestants.end() || !row->runs_here()) {
    return {};
  }
  const std::string& onnx = row->model.empty() ? result.workload.file : row->model_file;
  const bool can_reopen =
      find_runtime(row->runtime).form != Form::onnx || lower(onnx).ends_with(".onnx");
  if (!lower(file).ends_with(".json") || !can_reopen) {
    if (!is_told_by_spec(result, race)) {
      return {
          text("# Race {}with --json result.json, which keeps the whole setup for `serve` and a "
               "Session.",
               can_reopen ? "" : "an .onnx file ")};
    }
    const std::string& model = row->model.empty() ? result.workload.model : row->model;
    const std::string spec = spec_text(*row);
    return {text("runoff serve {} -r {}", os::typed_word(model), os::typed_word(spec)),
            text("session = runoff.Session({}, {})  # Python", literal(model), literal(spec)),
            text("runoff::Session session({}, {{{}}});  // C++", literal(model), literal(spec))};
  }
  const bool trusts = !risk_of_running(row->runtime, row->options).empty();
  return {
      text("runoff serve {}{}", os::typed_word(file), trusts ? " --trust" : ""),
      text("session = runoff.Session({}{})  # Python", literal(file), trusts ? ", trust=True" : ""),
      text("runoff::Session session({}{});  // C++", literal(file),
           trusts ? ", {.trust = true}" : "")};
}

}  // namespace runoff
