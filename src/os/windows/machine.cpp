#include "os/machine.h"

#include <algorithm>
#include <array>
#include <bit>

#include "os/windows/job.h"
#include "os/windows/processors.h"
// These need windows.h first.
#include <cfgmgr32.h>
#include <powrprof.h>

namespace runoff::os {
namespace {

constexpr const char* display_class = "{4d36e968-e325-11ce-bfc1-08002be10318}";
constexpr const char* accelerator_class = "{f01a9d53-3ff6-48d2-9f97-c8a7004be10c}";
constexpr const char* control_set = R"(SYSTEM\CurrentControlSet\)";

std::string registry_text(const std::string& key, const wchar_t* name) {
  std::array<wchar_t, 1024> value{};
  DWORD bytes = sizeof value;
  const LSTATUS status = RegGetValueW(HKEY_LOCAL_MACHINE, widen(key).c_str(), name, RRF_RT_REG_SZ,
                                      nullptr, value.data(), &bytes);
  return status == ERROR_SUCCESS ? trim(narrow(value.data())) : "";
}

std::string system_name() {
  // GetVersionEx answers with what the program's manifest knows of.
  OSVERSIONINFOEXW version{.dwOSVersionInfoSize = sizeof(OSVERSIONINFOEXW)};
  system_function<LONG NTAPI(OSVERSIONINFOEXW*)>(L"ntdll.dll", "RtlGetVersion")(&version);
  constexpr DWORD first_of_11 = 22000;
  const std::string edition = version.wProductType != VER_NT_WORKSTATION ? "Server"
                              : version.dwBuildNumber >= first_of_11
                                  ? "11"
                                  : std::to_string(version.dwMajorVersion);
  const std::string wine = wine_version();
  return wine.empty() ? text("Windows {}, build {}", edition, version.dwBuildNumber)
                      : text("Windows under Wine {}", wine);
}

// The standard plans by their English names, whatever the language.
std::string power_plan() {
  GUID* plan = nullptr;
  if (PowerGetActiveScheme(nullptr, &plan) != ERROR_SUCCESS) {
    return {};
  }
  std::array<wchar_t, 256> name{};
  DWORD bytes = sizeof name - sizeof(wchar_t);
  PowerReadFriendlyName(nullptr, plan, nullptr, nullptr, reinterpret_cast<UCHAR*>(name.data()),
                        &bytes);
  const DWORD identity = plan->Data1;
  LocalFree(plan);
  return identity == 0x381b4222   ? balanced_plan
         : identity == 0xa1841308 ? saving_plan
         : identity == 0x8c5e7fda ? "High performance"
                                  : narrow(name.data());
}

// The registry keys of the drivers of that maker's devices which are present.
std::vector<std::string> drivers_of(const char* device_class, std::string_view vendor) {
  std::vector<wchar_t> ids(16384);
  std::vector<std::string> keys;
  constexpr ULONG present_in_class = 0x300;
  if (CM_Get_Device_ID_ListW(widen(device_class).c_str(), ids.data(), ids.size() - 1,
                             present_in_class) != CR_SUCCESS) {
    return keys;
  }
  for (const wchar_t* id = ids.data(); *id != 0; id += wcslen(id) + 1) {
    if (contains(narrow(id), vendor)) {
      const std::string driver =
          registry_text(text("{}Enum\\{}", control_set, narrow(id)), L"Driver");
      keys.push_back(text("{}Control\\Class\\{}", control_set, driver));
    }
  }
  return keys;
}

void describe_gpus(Machine& machine) {
  for (const std::string& driver : drivers_of(display_class, "VEN_10DE")) {
    machine.gpus.push_back(registry_text(driver, L"DriverDesc"));
    // NVIDIA's own number is the last five digits: 32.0.15.6094 is 560.94.
    const std::vector<std::string> parts = split(registry_text(driver, L"DriverVersion"), '.');
    if (parts.size() == 4) {
      const int64_t number =
          parse_integer(parts[2]).value_or(0) % 10 * 10000 + parse_integer(parts[3]).value_or(0);
      machine.gpu_driver = text("{}.{:02}", number / 100, number % 100);
    }
  }
}

// A container's limit is a share of all processors, in hundredths of a percent.
std::optional<double> quota_cpus() {
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION limit{};
  constexpr DWORD capped =
      JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  if (QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &limit, sizeof limit,
                                nullptr) == 0 ||
      (limit.ControlFlags & capped) != capped) {
    return std::nullopt;
  }
  return limit.CpuRate / 1e4 * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

bool is_emulated() {
  const auto ask =
      system_function<BOOL WINAPI(HANDLE, USHORT*, USHORT*)>(L"kernel32.dll", "IsWow64Process2");
  USHORT process = 0;
  USHORT native = IMAGE_FILE_MACHINE_AMD64;
  return ask != nullptr && ask(GetCurrentProcess(), &process, &native) != 0 &&
         native != IMAGE_FILE_MACHINE_AMD64;
}

// The processor's own flag is set on any PC with Hyper-V or memory integrity.
bool is_virtual() {
  const std::string key = R"(HARDWARE\DESCRIPTION\System\BIOS)";
  const std::string maker = lower(registry_text(key, L"SystemManufacturer") + " " +
                                  registry_text(key, L"SystemProductName"));
  return std::ranges::any_of(
      std::array{"virtual", "vmware", "qemu", "kvm", "xen", "amazon ec2", "google compute"},
      [&](const char* word) { return contains(maker, word); });
}

}  // namespace

Machine describe_machine(const Path& /*root*/) {
  std::array<wchar_t, 256> host{};
  DWORD length = host.size();
  GetComputerNameExW(ComputerNameDnsHostname, host.data(), &length);
  Machine machine{.host = narrow(host.data()),
                  .cpu = registry_text(R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                                       L"ProcessorNameString"),
                  .architecture = "x86_64",
                  .system = system_name(),
                  .logical_cpus = 0,
                  .physical_cores = 0,
                  .quota_cpus = quota_cpus(),
                  .power_mode = wine_version().empty() ? power_plan() : "",
                  .virtual_machine = is_virtual(),
                  .emulated = is_emulated()};
  for (const GROUP_AFFINITY& each : allowed_cores()) {
    ++machine.physical_cores;
    machine.logical_cpus += std::popcount(each.Mask);
  }
  MEMORYSTATUSEX memory{.dwLength = sizeof(MEMORYSTATUSEX)};
  GlobalMemoryStatusEx(&memory);
  machine.memory_bytes = memory.ullTotalPhys;
  SYSTEM_POWER_STATUS power{};
  machine.on_battery = GetSystemPowerStatus(&power) != 0 && power.ACLineStatus == 0;
  describe_gpus(machine);
  return machine;
}

std::vector<std::string> intel_accelerators(const Path& /*root*/) {
  std::vector<std::string> kinds;
  for (const auto& [kind, devices] :
       {std::pair("gpu", display_class), std::pair("npu", accelerator_class)}) {
    kinds.insert(kinds.end(), drivers_of(devices, "VEN_8086").empty() ? 0 : 1, kind);
  }
  return kinds;
}

std::optional<double> integrated_gpu_clock_mhz(const Path& /*root*/) {
  return std::nullopt;
}

LoadCounters read_load_counters(const Path& /*root*/) {
  // SystemProcessorPerformanceInformation, which covers the calling thread's group.
  constexpr int performance_class = 8;
  struct Times {
    int64_t idle, kernel_and_idle, user, deferred, interrupts, count;
  };
  std::array<Times, 64> times{};
  ULONG bytes = 0;
  system_function<LONG NTAPI(int, void*, ULONG, ULONG*)>(L"ntdll.dll", "NtQuerySystemInformation")(
      performance_class, times.data(), sizeof times, &bytes);
  const std::vector<GROUP_AFFINITY> cores = allowed_cores();
  LoadCounters counters{.own_s = Job::own_cpu_time_s()};
  for (const GROUP_AFFINITY& each : cores) {
    for (size_t cpu = 0; cpu < times.size() && each.Group == cores[0].Group; ++cpu) {
      const int64_t busy = times[cpu].kernel_and_idle - times[cpu].idle + times[cpu].user;
      counters.busy_s += (each.Mask >> cpu & 1U) != 0 ? static_cast<double>(busy) * tick_s : 0;
    }
  }
  return counters;
}

}  // namespace runoff::os
