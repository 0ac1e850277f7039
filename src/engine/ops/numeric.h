// How the reference kernels compute on each element type.
#pragma once

#include <cmath>
#include <type_traits>

#include "base/strided.h"
#include "engine/operator.h"
#include "engine/ops/axes.h"

namespace runoff::engine::ops {

// The type in which values of T are compared and combined: the 16-bit floats become float.
template <class T>
using Native = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

// The type in which sums of T build up. Integers wrap around, which only unsigned ones may do.
template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

// The higher or the lower. Keeps NaN from either side.
template <class T>
T more_extreme(T best, T value, bool highest) {
  const auto old = convert<Native<T>>(best);
  const auto fresh = convert<Native<T>>(value);
  return (highest ? fresh > old : fresh < old) || std::isnan(convert<double>(value)) ? value : best;
}

// The shape that the first `count` inputs broadcast to, and a walk over it.
template <size_t count>
struct Broadcast {
  Shape shape;
  StridedWalk<count> walk;
};

template <size_t count>
Broadcast<count> broadcast_inputs(const Call& call) {
  Shape shape;
  for (size_t slot = 0; slot < count; ++slot) {
    shape = broadcast_shapes(shape, call.shape(slot));
  }
  std::array<Shape, count> strides;
  for (size_t slot = 0; slot < count; ++slot) {
    strides[slot] = broadcast_strides(call.shape(slot), shape);
  }
  return {shape, {shape, strides}};
}

// Returns make(T{}) for the element type T, which must be a number.
template <class Make>
Kernel for_number(DType dtype, Make&& make) {
  return visit_dtype(dtype, [&]<class T>(T zero) -> Kernel {
    if constexpr (std::is_same_v<T, Bool>) {
      throw InputError("the input must hold numbers, not bool");
    } else {
      return make(zero);
    }
  });
}

// The same for a floating-point type.
template <class Make>
Kernel for_floating(DType dtype, Make&& make) {
  return for_number(dtype, [&]<class T>(T zero) -> Kernel {
    if constexpr (std::is_integral_v<T>) {
      throw UnsupportedError("only floating-point types are implemented, not {}",
                             dtype_name(dtype));
    } else {
      return make(zero);
    }
  });
}

}  // namespace runoff::engine::ops
