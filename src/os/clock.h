// The monotonic clock.
#pragma once

#include <chrono>
#include <cstdint>

namespace runoff::os {

#ifdef _WIN32
int64_t now_ns();
#else
inline int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}
#endif

inline double now_s() {
  return static_cast<double>(now_ns()) * 1e-9;
}

// Wakes as close to its time as the system allows, without spinning.
void sleep_precisely(int64_t duration_ns);

}  // namespace runoff::os
