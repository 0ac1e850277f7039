#include "os/threads.h"

#include "os/windows/processors.h"

namespace runoff::os {

void wait_while_equal(const std::atomic<uint32_t>& value, uint32_t old) {
  while (value == old) {
    WaitOnAddress(const_cast<std::atomic<uint32_t>*>(&value), &old, sizeof old, INFINITE);
  }
}

void wake_all(std::atomic<uint32_t>& value) {
  WakeByAddressAll(&value);
}

void spread_thread(int number) {
  if (GetActiveProcessorGroupCount() == 1) {
    return;
  }
  // The process's own group comes first, so a small pool stays where it is.
  const std::vector<GROUP_AFFINITY> cores = allowed_cores();
  GROUP_AFFINITY place{.Group = cores[number % cores.size()].Group};
  for (const GROUP_AFFINITY& each : cores) {
    place.Mask |= each.Group == place.Group ? each.Mask : 0;
  }
  SetThreadGroupAffinity(GetCurrentThread(), &place, nullptr);
}

// What timeBeginPeriod calls, without the multimedia library.
void sharpen_timed_waits() {
  constexpr ULONG millisecond_ticks = 10'000;
  ULONG granted_ticks = 0;
  system_function<LONG NTAPI(ULONG, BOOLEAN, ULONG*)>(L"ntdll.dll", "NtSetTimerResolution")(
      millisecond_ticks, TRUE, &granted_ticks);
}

}  // namespace runoff::os
