// What a GPU tells of itself at one moment. Each figure is absent where it cannot be read.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace runoff {

struct GpuState {
  std::optional<double> clock_mhz;
  std::optional<double> memory_clock_mhz;
  std::optional<double> temperature_c;
  std::optional<double> memory_mb;
  // Why its clock is held down: "power", "heat" or "hardware".
  std::optional<std::vector<std::string>> throttling;
};

}  // namespace runoff
