// The names of devices: a kind, and perhaps a number, as in "cuda:1".
#pragma once

#include <algorithm>
#include <string>

#include "base/text.h"

namespace runoff {

inline std::string device_kind(const std::string& device) {
  return device.substr(0, device.find(':'));
}

// Negative if what follows the colon is no device's number.
inline int device_ordinal(const std::string& device) {
  constexpr int64_t most = 1023;
  const size_t colon = device.find(':');
  const int64_t number =
      colon == std::string::npos ? 0 : parse_integer(device.substr(colon + 1)).value_or(-1);
  return number < 0 || number > most ? -1 : static_cast<int>(number);
}

inline bool is_accelerator(const std::string& device) {
  return device != "cpu" && device != "remote";
}

// Whether a runtime's error says that its device is full.
inline bool speaks_of_full_memory(const std::string& message) {
  const std::string words = lower(message);
  const auto is_said = [&](const char* phrase) { return contains(words, phrase); };
  const auto phrases = {"out of memory",     "outofmemory",        "out_of_memory",
                        "resourceexhausted", "failed to allocate", "alloc_failed",
                        "out_of_resources"};
  return std::ranges::any_of(phrases, is_said);
}

}  // namespace runoff
