// The machine, the share of it that this process may use, and what may disturb a measurement.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace runoff::os {

// Windows' power plans that lower the clock speed.
inline constexpr const char* balanced_plan = "Balanced";
inline constexpr const char* saving_plan = "Power saver";

struct Machine {
  std::string host;
  std::string cpu;
  std::string architecture;
  std::string system;
  // Of an ARM board, such as "Raspberry Pi 5 Model B Rev 1.0".
  std::string board;
  std::vector<std::string> gpus;
  std::string gpu_driver;
  uint64_t memory_bytes = 0;
  // Within this process's affinity mask.
  int logical_cpus = 1;
  int physical_cores = 1;
  // Those of them with about half the speed of the best, or less.
  int little_cores = 0;
  std::optional<double> quota_cpus;
  std::string governor;
  // Windows' power plan, or a Jetson's nvpmodel.
  std::string power_mode;
  bool on_battery = false;
  bool virtual_machine = false;
  bool wsl = false;
  bool emulated = false;

  // The big physical cores, capped by affinity and quota. A quota is rounded down: a thread too
  // many for it is throttled in every period.
  int default_threads() const {
    const int cores = std::max(physical_cores - little_cores, 1);
    return std::clamp(static_cast<int>(quota_cpus.value_or(cores)), 1, cores);
  }
};

// Counters since boot, over the CPUs that this process may use.
struct LoadCounters {
  double busy_s = 0;
  double stolen_s = 0;
  double throttled_s = 0;
  // This process and the children that have ended.
  double own_s = 0;
};

// `root` stands for "/", so that tests can lay out a Linux machine of their own.
Machine describe_machine(const Path& root = "/");
// "gpu" and "npu", for those that it has.
std::vector<std::string> intel_accelerators(const Path& root = "/");
// A Jetson's.
std::optional<double> integrated_gpu_clock_mhz(const Path& root = "/");
LoadCounters read_load_counters(const Path& root = "/");

}  // namespace runoff::os
