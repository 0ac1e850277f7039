#include <algorithm>

#include "report/table.h"
#include "report/terminal.h"

namespace runoff {
namespace {

std::string capability_table(const std::string& heading, const std::vector<Capability>& rows,
                             const Style& style) {
  const bool devices =
      std::ranges::any_of(rows, [](const Capability& row) { return !row.devices.empty(); });
  std::vector<Column> columns = {{heading}, {"status"}, {"version"}};
  if (devices) {
    columns.push_back({"devices"});
  }
  Table table(columns);
  for (const Capability& row : rows) {
    if (!row.ready) {
      table.add({{row.name}, {"missing", Tone::doubtful}}, {row.detail});
      continue;
    }
    std::vector<Cell> cells = {{row.name}, {"ready", Tone::good}, {split(row.version, '-')[0]}};
    if (devices) {
      cells.push_back({join(row.devices, ", ")});
    }
    table.add(cells, {row.detail, Tone::faint});
  }
  return table.render(style) + "\n";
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
    }
  }
  return out.empty() ? "" : "To close the gaps:\n" + out + "\n";
}

}  // namespace

std::string describe_cpu(const os::Machine& machine, const std::vector<std::string>& features) {
  using Label = std::pair<std::string, std::string>;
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
  out += "\n" + capability_table("runtime", checkup.runtimes, style);
  out += capability_table("model source", checkup.sources, style);
  out += cures(checkup, style);
  if (!checkup.unverified.empty()) {
    out += style.paragraph(
        "Not yet tested on real hardware: " + join(checkup.unverified, "; ") + ".", Tone::faint);
  }
  return out + style.warnings(checkup.warnings);
}

}  // namespace runoff
