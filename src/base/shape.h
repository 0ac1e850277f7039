// Tensor shapes, and size arithmetic that cannot overflow.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace runoff {

using Shape = std::vector<int64_t>;

inline constexpr size_t max_rank = 32;
// Far above any real tensor, and low enough that a count times an element's size fits 64 bits.
inline constexpr int64_t max_elements = int64_t{1} << 40;

// Throws InputError for a negative size or a shape past the limits above.
int64_t element_count(const Shape& shape);
// Row-major strides, in elements.
Shape strides_of(const Shape& shape);
// "1x3x224x224", or "scalar".
std::string shape_text(const Shape& shape);

template <class Integer>
constexpr Integer divide_up(Integer value, std::type_identity_t<Integer> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer round_up(Integer value, std::type_identity_t<Integer> multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace runoff
