// The precision of arithmetic, which labels a row and sets its parity limit.
#pragma once

#include <array>
#include <string_view>

namespace runoff {

struct Precision {
  std::string_view name;
  // The largest parity error that counts as agreement.
  double error_limit;
};

// From the highest to the lowest.
inline constexpr auto precisions = std::to_array<Precision>({{"fp64", 1e-3},
                                                             {"fp32", 1e-3},
                                                             {"tf32", 3e-2},
                                                             {"fp16", 3e-2},
                                                             {"bf16", 2e-1},
                                                             {"int8", 5e-1}});

// Null for an unknown name. A higher precision has a lower address.
constexpr const Precision* find_precision(std::string_view name) {
  for (const Precision& precision : precisions) {
    if (precision.name == name) {
      return &precision;
    }
  }
  return nullptr;
}

}  // namespace runoff
