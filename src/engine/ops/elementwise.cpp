// Arithmetic with broadcasting, activations and Cast.
#include <cmath>
#include <functional>

#include "base/strided.h"
#include "engine/ops/axes.h"
#include "engine/ops/numeric.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {
namespace {

// Applies a standard functor so that integers wrap around instead of overflowing.
template <class Functor>
struct Wrapping {
  template <class T>
  T operator()(T left, T right) const {
    using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    return static_cast<T>(Functor{}(convert<Wide>(left), convert<Wide>(right)));
  }
};

struct Divide {
  template <class T>
  T operator()(T left, T right) const {
    if constexpr (std::is_integral_v<T>) {
      if (right == 0) {
        throw InputError("an integer is divided by zero");
      }
      // The lowest value over -1 would trap.
      if (std::is_signed_v<T> && right == static_cast<T>(-1)) {
        return Wrapping<std::minus<>>{}(T{0}, left);
      }
    }
    return static_cast<T>(left / right);
  }
};

template <class Function>
Binding binary(const Call& call) {
  const DType dtype = call.common_dtype();
  const Shape shape = broadcast_shapes(call.shape(0), call.shape(1));
  const StridedWalk<2> walk(
      shape, {broadcast_strides(call.shape(0), shape), broadcast_strides(call.shape(1), shape)});
  Kernel kernel = for_number(dtype, [&]<class T>(T) {
    return [walk](const Buffers& buffers) {
      const T* left = buffers.input<T>(0);
      const T* right = buffers.input<T>(1);
      T* output = buffers.output<T>();
      walk.each([&](int64_t index, const auto& offsets) {
        output[index] = convert<T>(Function{}(convert<Native<T>>(left[offsets[0]]),
                                              convert<Native<T>>(right[offsets[1]])));
      });
    };
  });
  return {{{dtype, shape}}, std::move(kernel)};
}

// Gives the maker of a kernel that applies `function` to each element.
template <class Function>
auto mapping(const Call& call, Function function) {
  return [count = element_count(call.shape(0)), function]<class T>(T) {
    return [count, function](const Buffers& buffers) {
      const T* input = buffers.input<T>(0);
      T* output = buffers.output<T>();
      for (int64_t index = 0; index < count; ++index) {
        output[index] = convert<T>(function(convert<Native<T>>(input[index])));
      }
    };
  };
}

}  // namespace

Binding add(const Call& call) {
  return binary<Wrapping<std::plus<>>>(call);
}

Binding sub(const Call& call) {
  return binary<Wrapping<std::minus<>>>(call);
}

Binding mul(const Call& call) {
  return binary<Wrapping<std::multiplies<>>>(call);
}

Binding div(const Call& call) {
  return binary<Divide>(call);
}

Binding relu(const Call& call) {
  // In this order std::max lets NaN through.
  const auto function = []<class T>(T value) { return std::max(value, T{0}); };
  return {{call.type(0)}, for_number(call.dtype(0), mapping(call, function))};
}

Binding sigmoid(const Call& call) {
  const auto function = [](auto value) { return 1 / (1 + std::exp(-value)); };
  return {{call.type(0)}, for_floating(call.dtype(0), mapping(call, function))};
}

Binding tanh(const Call& call) {
  const auto function = [](auto value) { return std::tanh(value); };
  return {{call.type(0)}, for_floating(call.dtype(0), mapping(call, function))};
}

Binding cast(const Call& call) {
  const int64_t code = call.integer("to", 0);
  if (code <= 0 || code > std::numeric_limits<int32_t>::max()) {
    throw InputError("attribute to does not name a type");
  }
  const DType from = call.dtype(0);
  const auto to = static_cast<DType>(code);
  if (dtype_size(to) == 0) {
    throw UnsupportedError("tensors of type {} are not supported", dtype_name(to));
  }
  if (from == to) {
    return identity(call);
  }
  return {{{to, call.shape(0)}},
          [from, to, count = element_count(call.shape(0))](const Buffers& buffers) {
            convert_elements(from, buffers.inputs[0], to, buffers.outputs[0], count);
          }};
}

}  // namespace runoff::engine::ops
