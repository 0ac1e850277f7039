#include "runtimes/gpu_monitor.h"

#include <array>

#include "os/library.h"
#include "os/machine.h"

namespace runoff {
namespace {

constexpr double per_million = 1e-6;

// Being idle, or held to clocks that the user set, is no throttling.
std::vector<std::string> throttling_in(unsigned long long reasons) {
  using Cause = std::pair<unsigned long long, const char*>;
  std::vector<std::string> causes;
  for (const auto& [bits, word] :
       {Cause(0x04 | 0x80, "power"), Cause(0x20 | 0x40, "heat"), Cause(0x08, "hardware")}) {
    if ((reasons & bits) != 0) {
      causes.emplace_back(word);
    }
  }
  return causes;
}

}  // namespace

GpuMonitor::GpuMonitor(int ordinal, Path root) : gpu_(ordinal), root_(std::move(root)) {
  try {
    connect();
  } catch (const UnavailableError&) {
    device_ = nullptr;
  }
}

// NVML numbers the GPUs in its own way, and ignores CUDA_VISIBLE_DEVICES.
void GpuMonitor::connect() {
  const os::Library library(nvml::library);
#define RUNOFF_BIND(name) library.bind(api_.name, #name)
  RUNOFF_BIND(nvmlInit_v2);
  RUNOFF_BIND(nvmlSystemGetDriverVersion);
  RUNOFF_BIND(nvmlDeviceGetHandleByPciBusId_v2);
  RUNOFF_BIND(nvmlDeviceGetMemoryInfo);
  RUNOFF_BIND(nvmlDeviceGetClockInfo);
  RUNOFF_BIND(nvmlDeviceGetTemperature);
  RUNOFF_BIND(nvmlDeviceGetCurrentClocksThrottleReasons);
#undef RUNOFF_BIND
  if (api_.nvmlInit_v2() != 0 ||
      api_.nvmlDeviceGetHandleByPciBusId_v2(gpu_.bus_id().c_str(), &device_) != 0) {
    device_ = nullptr;
  }
}

std::map<std::string, std::string> GpuMonitor::facts() const {
  std::map<std::string, std::string> facts{{"gpu", gpu_.name()},
                                           {"gpu_capability", gpu_.capability()},
                                           {"gpu_driver", os::describe_machine(root_).gpu_driver},
                                           {"gpu_driver_cuda", gpu_.newest_cuda()}};
  std::array<char, 81> version{};
  nvml::Memory memory{};
  if (device_ != nullptr && api_.nvmlSystemGetDriverVersion(version.data(), 80) == 0) {
    facts["gpu_driver"] = version.data();
  }
  if (device_ != nullptr && api_.nvmlDeviceGetMemoryInfo(device_, &memory) == 0) {
    facts["gpu_memory"] = format_bytes(static_cast<double>(memory.total));
  }
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

GpuState GpuMonitor::read() const {
  GpuState state{.clock_mhz = os::integrated_gpu_clock_mhz(root_)};
  if (device_ == nullptr) {
    return state;
  }
  const auto take = [&](auto function, int which, std::optional<double>& figure) {
    if (unsigned value = 0; function(device_, which, &value) == 0) {
      figure = value;
    }
  };
  take(api_.nvmlDeviceGetClockInfo, nvml::processor_clock, state.clock_mhz);
  take(api_.nvmlDeviceGetClockInfo, nvml::memory_clock, state.memory_clock_mhz);
  take(api_.nvmlDeviceGetTemperature, nvml::die_sensor, state.temperature_c);
  if (nvml::Memory memory{}; api_.nvmlDeviceGetMemoryInfo(device_, &memory) == 0) {
    state.memory_mb = static_cast<double>(memory.used) * per_million;
  }
  if (unsigned long long reasons = 0;
      api_.nvmlDeviceGetCurrentClocksThrottleReasons(device_, &reasons) == 0) {
    state.throttling = throttling_in(reasons);
  }
  return state;
}

}  // namespace runoff
