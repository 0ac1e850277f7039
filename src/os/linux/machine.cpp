#include "os/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "os/linux/board.h"
#include "os/linux/procfs.h"

namespace runoff::os {
namespace {

std::string first_line(const Path& file) {
  return trim(split(read_text_or_empty(file), '\n')[0]);
}

std::set<std::string> allowed_cpus() {
  // The kernel refuses a mask narrower than its own, and is built for up to 8192 CPUs.
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  std::set<std::string> names;
  for (size_t cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) {
      names.insert(text("cpu{}", cpu));
    }
  }
  return names;
}

// This process's CPU control groups and their ancestors, in both versions of the hierarchy.
std::vector<Path> control_groups(const Path& root) {
  std::vector<Path> folders;
  for (const std::string& line : split(read_text_or_empty(root / "proc/self/cgroup"), '\n')) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3 || !(fields[1].empty() || contains("," + fields[1] + ",", ",cpu,"))) {
      continue;
    }
    Path folder = root / "sys/fs/cgroup" / (fields[1].empty() ? "" : "cpu");
    folders.push_back(folder);
    for (const Path& part : Path(line.substr(line.find(":/") + 1)).relative_path()) {
      folders.push_back(folder /= part);
    }
  }
  return folders;
}

std::optional<double> quota_cpus(const Path& root) {
  std::optional<double> least;
  for (const Path& group : control_groups(root)) {
    std::vector<std::string> limit = words_of(first_line(group / "cpu.max"));
    if (limit.size() != 2) {
      limit = {first_line(group / "cpu.cfs_quota_us"), first_line(group / "cpu.cfs_period_us")};
    }
    if (leading_number(limit[0]) > 0 && leading_number(limit[1]) > 0) {
      const double cpus = leading_number(limit[0]) / leading_number(limit[1]);
      least = std::min(cpus, least.value_or(cpus));
    }
  }
  return least;
}

bool on_battery(const Path& root) {
  return std::ranges::any_of(list_folder(root / "sys/class/power_supply"), [](const Path& supply) {
    return first_line(supply / "status") == "Discharging" &&
           first_line(supply / "scope") != "Device";
  });
}

std::vector<std::string> nvidia_gpus(const Path& root) {
  std::vector<std::string> names;
  for (const Path& gpu : list_folder(root / "proc/driver/nvidia/gpus")) {
    names.push_back(keyed_value(read_text_or_empty(gpu / "information"), "Model"));
  }
  return names;
}

// A user-mode emulator answers uname itself, but lets the kernel's own files through. Later
// releases of QEMU make up a cpuinfo, with the implementer 0.
bool is_emulated(const Path& root, const std::string& architecture, const std::string& cpuinfo) {
  const std::string real_architecture = first_line(root / "proc/sys/kernel/arch");
  return (!real_architecture.empty() && real_architecture != architecture) ||
         (architecture == "aarch64" && contains(cpuinfo, "cpuid level")) ||
         keyed_value(cpuinfo, "CPU implementer") == "0x00" || contains(cpuinfo, "QEMU TCG") ||
         contains(cpuinfo, "VirtualApple");
}

// By the scheduler's estimate of each core's speed. On a Jetson or a Raspberry Pi all are alike.
int count_little(const std::map<std::string, double>& capacities) {
  constexpr double little_share = 0.55;
  double best = 0;
  for (const auto& [core, capacity] : capacities) {
    best = std::max(best, capacity);
  }
  return static_cast<int>(std::ranges::count_if(
      capacities, [&](const auto& core) { return core.second < little_share * best; }));
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
}

}  // namespace

Machine describe_machine(const Path& root) {
  Machine machine;
  utsname names{};
  uname(&names);
  machine.host = names.nodename;
  machine.architecture = names.machine;
  std::string release = keyed_value(read_text_or_empty(root / "etc/os-release"), "PRETTY_NAME");
  std::erase(release, '"');
  const std::string kernel = first_line(root / "proc/sys/kernel/osrelease");
  machine.system = text("{}{}Linux {}", release, release.empty() ? "" : ", ", kernel);
  machine.wsl = contains(lower(kernel), "microsoft");

  const std::string cpus = read_text_or_empty(root / "proc/cpuinfo");
  const std::string arm_cores = arm_core_names(cpus);
  const std::string model = arm_cores.empty() ? keyed_value(cpus, "model name") : arm_cores;
  machine.emulated = is_emulated(root, machine.architecture, cpus);
  machine.cpu = model.empty() ? machine.architecture : model;
  if (machine.emulated) {
    machine.cpu = text("{} emulated on {}", machine.architecture, machine.cpu);
  }
  machine.virtual_machine = contains(keyed_value(cpus, "flags"), "hypervisor");

  const std::set<std::string> allowed = allowed_cpus();
  std::map<std::string, double> cores;
  for (const std::string& cpu : allowed) {
    const Path folder = root / "sys/devices/system/cpu" / cpu;
    const std::string siblings = first_line(folder / "topology/thread_siblings_list");
    cores[siblings.empty() ? cpu : siblings] = leading_number(first_line(folder / "cpu_capacity"));
    machine.governor = first_line(folder / "cpufreq/scaling_governor");
  }
  machine.logical_cpus = std::max(1, static_cast<int>(allowed.size()));
  machine.physical_cores = std::max(1, static_cast<int>(cores.size()));
  machine.little_cores = count_little(cores);
  machine.quota_cpus = quota_cpus(root);
  const std::string memory = keyed_value(read_text_or_empty(root / "proc/meminfo"), "MemTotal");
  machine.memory_bytes = static_cast<uint64_t>(leading_number(memory)) * 1024;
  machine.on_battery = on_battery(root);
  machine.gpus = nvidia_gpus(root);
  machine.gpu_driver = trim(read_text_or_empty(root / "sys/module/nvidia/version"));
  describe_board(root, machine);
  return machine;
}

std::vector<std::string> intel_accelerators(const Path& root) {
  std::vector<std::string> kinds;
  for (const auto& [kind, nodes, devices] : {std::array{"gpu", "dev/dri", "sys/class/drm"},
                                             std::array{"npu", "dev/accel", "sys/class/accel"}}) {
    const Path folder = root / devices;
    if (std::ranges::any_of(list_folder(root / nodes), [&](const Path& node) {
          return first_line(folder / node.filename() / "device/vendor") == "0x8086";
        })) {
      kinds.emplace_back(kind);
    }
  }
  return kinds;
}

std::optional<double> integrated_gpu_clock_mhz(const Path& root) {
  for (const Path& device : list_folder(root / "sys/class/devfreq")) {
    // Named after the chip's GPU in JetPack 5, and plainly in 4 and 6.
    const std::string kind = device.extension().string();
    if (kind == ".gpu" || kind == ".ga10b" || kind == ".gv11b" || kind == ".gp10b") {
      const double hertz = leading_number(first_line(device / "cur_freq"));
      return hertz > 0 ? std::optional(hertz / 1e6) : std::nullopt;
    }
  }
  return std::nullopt;
}

LoadCounters read_load_counters(const Path& root) {
  enum Column { name, user, nice, system, idle, waiting, interrupts, soft_interrupts, stolen };
  LoadCounters counters;
  const std::set<std::string> allowed = allowed_cpus();
  const auto tick_s = 1 / static_cast<double>(sysconf(_SC_CLK_TCK));
  for (const std::string& line : split(read_text_or_empty(root / "proc/stat"), '\n')) {
    const std::vector<std::string> columns = words_of(line);
    if (columns.size() > stolen && allowed.contains(columns[name])) {
      for (const Column column : {user, nice, system}) {
        counters.busy_s += leading_number(columns[column]) * tick_s;
      }
      counters.stolen_s += leading_number(columns[stolen]) * tick_s;
    }
  }
  for (const Path& group : control_groups(root)) {
    const std::string statistics = read_text_or_empty(group / "cpu.stat");
    counters.throttled_s += leading_number(keyed_value(statistics, "throttled_usec")) * 1e-6 +
                            leading_number(keyed_value(statistics, "throttled_time")) * 1e-9;
  }
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    counters.own_s += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
  }
  return counters;
}

}  // namespace runoff::os
