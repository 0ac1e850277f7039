// A copy of whole rows in any order.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace runoff::engine::cpu {

// The details of `shuffle`.
struct Shuffle {
  static constexpr int32_t zeros = -1;

  int64_t width = 0;
  // For each row of the output, that of the input.
  std::shared_ptr<const std::vector<int32_t>> rows;
};

}  // namespace runoff::engine::cpu
