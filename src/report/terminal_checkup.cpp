#include <algorithm>
#include <array>

#include "report/table.h"
#include "report/terminal.h"

namespace runoff {
namespace {

using Label = std::pair<const char*, const char*>;
constexpr std::array ability_titles{Label("cpu_inference", "CPU"), Label("gpu_inference", "GPU"),
                                    Label("training", "training"),
                                    Label("graph_compilation", "compiling")};

Cell ability_cell(const Capability& row, const char* key) {
  const auto found = row.findings.abilities.find(key);
  if (found == row.findings.abilities.end()) {
    return {"-", Tone::faint};
  }
  return {found->second.state, found->second.state == "yes" ? Tone::good : Tone::faint};
}

std::string capability_table(const std::string& heading, const std::vector<Capability>& rows,
                             std::span<const Label> abilities, const Style& style) {
  std::vector<Column> columns = {{heading}, {"version"}};
  for (const Label& ability : abilities) {
    columns.push_back({ability.second});
  }
  Table table(columns);
  for (const Capability& row : rows) {
    if (!row.ready) {
      table.add({{row.name}, {row.untried ? "untried" : "missing", Tone::doubtful}}, {row.detail});
      continue;
    }
    std::vector<Cell> cells = {
        {row.name}, {row.version.empty() ? "ready" : split(row.version, '-')[0], Tone::good}};
    for (const Label& ability : abilities) {
      cells.push_back(ability_cell(row, ability.first));
    }
    table.add(cells, {row.detail, Tone::faint});
  }
  return table.render(style) + "\n";
}

// On a machine without a GPU, that nobody finds one needs no explaining.
std::string reasons(const Checkup& checkup, const Style& style) {
  const bool has_gpu = !checkup.gpu.empty() || !checkup.machine.gpus.empty();
  std::string out;
  for (const Capability& row : checkup.runtimes) {
    for (const auto& [key, title] : ability_titles) {
      const auto found = row.findings.abilities.find(key);
      if (found == row.findings.abilities.end() || (!has_gpu && found->first == "gpu_inference")) {
        continue;
      }
      const std::string why =
          found->second.state == "untried" ? "`doctor --all` tries it" : found->second.detail;
      out += why.empty() ? ""
                         : style.paragraph(text("{}, {}: {}.", row.name, title, why), Tone::faint);
    }
  }
  return out.empty() ? "" : out + "\n";
}

// Never wrapped, so that each can be copied.
std::string cures(const Checkup& checkup, const Style& style) {
  std::string out;
  for (const auto* rows : {&checkup.runtimes, &checkup.sources}) {
    for (const Capability& row : *rows) {
      if (!row.cure.empty()) {
        out += text("  {}  {}\n", style.paint(row.cure, Tone::strong),
                    style.paint("# " + row.name, Tone::faint));
      }
      if (!row.cure_without_python.empty()) {
        out +=
            style.paint(text("  # or, with no Python, {}", row.cure_without_python), Tone::faint) +
            "\n";
      }
    }
  }
  return out.empty() ? "" : "To close the gaps:\n" + out + "\n";
}

}  // namespace

std::string describe_cpu(const os::Machine& machine, const std::vector<std::string>& features) {
  for (const auto& [feature, label] :
       {Label("avx512f", "AVX-512"), Label("avx2", "AVX2"), Label("neon", "NEON")}) {
    if (std::ranges::count(features, feature) != 0) {
      return text("{} ({})", machine.cpu, label);
    }
  }
  return machine.cpu;
}

std::string render_checkup(const Checkup& checkup, const Style& style) {
  const os::Machine& machine = checkup.machine;
  std::string out =
      style.banner({text("runoff {}", RUNOFF_VERSION), describe_cpu(machine, checkup.cpu_features),
                    counted(machine.default_threads(), "thread") + " by default",
                    format_bytes(static_cast<double>(machine.memory_bytes)), machine.system});
  if (!machine.board.empty() || !machine.power_mode.empty()) {
    std::vector<std::string> facts{
        machine.board, machine.power_mode.empty() ? "" : "power mode " + machine.power_mode};
    std::erase(facts, "");
    out += style.banner(facts);
  }
  if (const auto fact =
          [&](const char* key) {
            return checkup.gpu.contains(key) ? checkup.gpu.at(key) : "unknown";
          };
      !checkup.gpu.empty()) {
    out += style.banner(
        {fact("gpu"), "driver " + fact("gpu_driver"), "CUDA up to " + fact("gpu_driver_cuda")});
  }
  out += "\n" + capability_table("runtime", checkup.runtimes, ability_titles, style);
  out += reasons(checkup, style);
  out += capability_table("model source", checkup.sources, {}, style);
  out += cures(checkup, style);
  if (!checkup.unverified.empty()) {
    out += style.paragraph("Never run on the real thing: " + join(checkup.unverified, "; ") + ".",
                           Tone::faint);
  }
  return out + style.warnings(checkup.warnings);
}

}  // namespace runoff
