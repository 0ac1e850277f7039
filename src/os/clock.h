// The monotonic clock.
#pragma once

#include <chrono>
#include <cstdint>

namespace runoff::os {

inline int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline double now_s() {
  return static_cast<double>(now_ns()) * 1e-9;
}

}  // namespace runoff::os
