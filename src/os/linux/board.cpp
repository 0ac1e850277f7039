#include "os/linux/board.h"

#include <algorithm>
#include <array>
#include <map>

#include "os/linux/procfs.h"

namespace runoff::os {
namespace {

std::string core_name(const std::string& implementer, const std::string& part) {
  constexpr auto names = std::to_array<std::pair<std::string_view, const char*>>(
      {{"0x41 0xd03", "Cortex-A53"},   {"0x41 0xd04", "Cortex-A35"},
       {"0x41 0xd05", "Cortex-A55"},   {"0x41 0xd07", "Cortex-A57"},
       {"0x41 0xd08", "Cortex-A72"},   {"0x41 0xd09", "Cortex-A73"},
       {"0x41 0xd0a", "Cortex-A75"},   {"0x41 0xd0b", "Cortex-A76"},
       {"0x41 0xd0c", "Neoverse-N1"},  {"0x41 0xd0d", "Cortex-A77"},
       {"0x41 0xd40", "Neoverse-V1"},  {"0x41 0xd41", "Cortex-A78"},
       {"0x41 0xd42", "Cortex-A78AE"}, {"0x41 0xd49", "Neoverse-N2"},
       {"0x41 0xd4f", "Neoverse-V2"},  {"0x41 0xd80", "Cortex-A520"},
       {"0x41 0xd81", "Cortex-A720"},  {"0x41 0xd83", "Neoverse-V3AE"},
       {"0x4e 0x003", "Denver 2"},     {"0x4e 0x004", "Carmel"}});
  const std::string key = implementer + " " + part;
  const auto* found = std::ranges::find(names, key, [](const auto& each) { return each.first; });
  return found == names.end() ? "ARM core " + key : found->second;
}

// The status holds "pmode:0002", and the configuration "< POWER_MODEL ID=2 NAME=15W >".
std::string jetson_power_mode(const Path& root) {
  const std::string mode =
      keyed_value(read_text_or_empty(root / "var/lib/nvpmodel/status"), "pmode");
  const std::string id = text("ID={:g}", leading_number(mode));
  for (const std::string& line : split(read_text_or_empty(root / "etc/nvpmodel.conf"), '\n')) {
    const std::vector<std::string> words = words_of(line);
    if (!mode.empty() && words.size() > 3 && words[1] == "POWER_MODEL" && words[2] == id) {
      return words[3].substr(words[3].find('=') + 1);
    }
  }
  return mode.empty() ? "" : "mode " + id.substr(3);
}

}  // namespace

std::string arm_core_names(const std::string& cpuinfo) {
  std::map<std::string, int> counts;
  std::string implementer;
  for (const std::string& line : split(cpuinfo, '\n')) {
    if (line.starts_with("CPU implementer")) {
      implementer = keyed_value(line, "CPU implementer");
    } else if (line.starts_with("CPU part")) {
      ++counts[core_name(implementer, keyed_value(line, "CPU part"))];
    }
  }
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [name, count] : counts) {
    kinds.push_back(counts.size() == 1 ? name : text("{}x {}", count, name));
  }
  return join(kinds, " + ");
}

void describe_board(const Path& root, Machine& machine) {
  machine.board = trim(split(read_text_or_empty(root / "proc/device-tree/model"), '\0')[0]);
  machine.power_mode = jetson_power_mode(root);
  // A Jetson's driver is part of its system: "# R35 (release), REVISION: 4.1, GCID: ...".
  const auto words = words_of(split(read_text_or_empty(root / "etc/nv_tegra_release"), '\n')[0]);
  if (words.size() > 4) {
    machine.gpu_driver = text("L4T {}.{}", words[1].substr(1), split(words[4], ',')[0]);
    machine.gpus = {machine.board.empty() ? "NVIDIA Jetson" : machine.board};
  }
}

}  // namespace runoff::os
