#include "os/clock.h"

#include "os/windows/win32.h"

namespace runoff::os {

int64_t now_ns() {
  static const int64_t frequency = [] {
    LARGE_INTEGER found;
    QueryPerformanceFrequency(&found);
    return found.QuadPart;
  }();
  LARGE_INTEGER count;
  QueryPerformanceCounter(&count);
  return count.QuadPart / frequency * std::nano::den +
         count.QuadPart % frequency * std::nano::den / frequency;
}

void sleep_precisely(int64_t duration_ns) {
  // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION. Without it, before Windows 10 1803, a tick is 16 ms.
  constexpr DWORD high_resolution = 2;
  Handle timer(CreateWaitableTimerExW(nullptr, nullptr, high_resolution, TIMER_ALL_ACCESS));
  if (!timer) {
    timer = Handle(CreateWaitableTimerExW(nullptr, nullptr, 0, TIMER_ALL_ACCESS));
  }
  const LARGE_INTEGER due{.QuadPart = -(duration_ns + 99) / 100};
  if (duration_ns > 0 && SetWaitableTimer(timer.get(), &due, 0, nullptr, nullptr, FALSE) != 0) {
    WaitForSingleObject(timer.get(), INFINITE);
  }
}

}  // namespace runoff::os
