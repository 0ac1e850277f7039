// How the reference kernels compute on each element type.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "base/strided.h"
#include "engine/builder.h"
#include "engine/ops/families.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {

// The type in which sums of T build up. Integers wrap around, which only unsigned ones may do.
template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

// The higher or the lower. Keeps NaN from either side.
template <class T>
T more_extreme(T best, T value, bool highest) {
  return (highest ? value > best : value < best) || std::isnan(convert<double>(value)) ? value
                                                                                       : best;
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

// Returns make(T{}) for the element type T, which must be a number. No kernel meets the 16-bit
// floats: see Traits::keeps_halves.
template <class Make>
Kernel for_number(DType dtype, Make&& make) {
  return visit_dtype(dtype, [&]<class T>(T zero) -> Kernel {
    if constexpr (!std::is_arithmetic_v<T>) {
      throw InputError("the input must hold numbers, not {}", dtype_name(dtype));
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

// The same for an integer type.
template <class Make>
Kernel for_integer(DType dtype, Make&& make) {
  return for_number(dtype, [&]<class T>(T zero) -> Kernel {
    if constexpr (std::is_integral_v<T>) {
      return make(zero);
    } else {
      throw InputError("the input must hold integers, not {}", dtype_name(dtype));
    }
  });
}

// For an operator that has one output, of the first input's type.
Binding map_real(const Call& call, std::function<double(double)> function);

// For a function that is exact in every type of number.
template <class Function>
Binding map_exactly(const Call& call, Function function) {
  const int64_t count = element_count(call.shape(0));
  Kernel kernel = for_number(call.dtype(0), [&]<class T>(T) {
    return [count, function](const Buffers& buffers) {
      std::transform(buffers.input<T>(0), buffers.input<T>(0) + count, buffers.output<T>(),
                     function);
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

// The type that an attribute names. A fallback of `undefined` makes it required.
DType dtype_attribute(const Node& node, std::string_view attribute,
                      DType fallback = DType::undefined);

// An input of int32 or int64.
class Indices {
 public:
  Indices(const Call& call, size_t slot);

  int64_t at(const Buffers& buffers, int64_t index) const {
    return is_wide_ ? buffers.input<int64_t>(slot_)[index] : buffers.input<int32_t>(slot_)[index];
  }
  // As a position on an axis of this size. Throws InputError if it is out of range.
  int64_t within(const Buffers& buffers, int64_t index, int64_t size) const {
    return resolve_index(at(buffers, index), size);
  }

 private:
  size_t slot_;
  bool is_wide_;
};

}  // namespace runoff::engine::ops
