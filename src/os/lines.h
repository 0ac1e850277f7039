// What each system's process.cpp does with the bytes that a child sends.
#pragma once

#include "os/clock.h"
#include "os/interrupt.h"
#include "os/process.h"

namespace runoff::os {

// A program on Windows may end its lines in CR LF.
inline std::optional<std::string> take_line(std::string& buffer) {
  const size_t end = buffer.find('\n');
  if (end == std::string::npos) {
    return std::nullopt;
  }
  std::string line = buffer.substr(0, end > 0 && buffer[end - 1] == '\r' ? end - 1 : end);
  buffer.erase(0, end + 1);
  return line;
}

inline void keep_tail(std::string& output) {
  constexpr size_t tail_bytes = 8192;
  output.erase(0, output.size() - std::min(output.size(), tail_bytes));
}

// pump(left_s) adds to `received`, waiting no longer than that. It returns true if the child had
// ended before it read, so that no more will come.
template <class Pump>
std::optional<std::string> await_line(std::string& received, double timeout_s, Pump pump) {
  const double deadline_s = now_s() + timeout_s;
  for (bool was_last = false;;) {
    throw_if_interrupted();
    if (auto line = take_line(received)) {
      return line;
    }
    if (received.size() > max_line_bytes) {
      throw Error("sent a line longer than the limit of {} MiB", max_line_bytes >> 20U);
    }
    if (was_last) {
      return std::nullopt;
    }
    const double left_s = std::max(deadline_s - now_s(), 0.0);
    was_last = pump(left_s) || left_s == 0;
  }
}

}  // namespace runoff::os
