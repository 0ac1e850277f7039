// The machine, the share of it that this process may use, and what may disturb a measurement.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace runoff::os {

struct Machine {
  std::string host;
  std::string cpu;
  std::string architecture;
  std::string system;
  std::vector<std::string> gpus;
  std::string gpu_driver;
  uint64_t memory_bytes = 0;
  // Within this process's affinity mask.
  int logical_cpus = 1;
  int physical_cores = 1;
  std::optional<double> quota_cpus;
  std::string governor;
  bool on_battery = false;
  bool virtual_machine = false;
  bool wsl = false;
  bool emulated = false;

  // Physical cores, capped by affinity and quota.
  int default_threads() const;
};

// Counters since boot, over the CPUs that this process may use.
struct LoadCounters {
  double busy_s = 0;
  double stolen_s = 0;
  double throttled_s = 0;
  // This process and the children that have ended.
  double own_s = 0;
};

// `root` stands for "/", so that tests can lay out a machine of their own.
Machine describe_machine(const Path& root = "/");
// "gpu" and "npu", for those that it has.
std::vector<std::string> intel_accelerators(const Path& root = "/");
// A Jetson's.
std::optional<double> integrated_gpu_clock_mhz(const Path& root = "/");
LoadCounters read_load_counters(const Path& root = "/");

}  // namespace runoff::os
