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

constexpr int64_t clip_bounds_become_inputs = 11;

// The bounds of a Clip that has no inputs for them.
Activation default_clip(const Call& call) {
  const float most = std::numeric_limits<float>::max();
  if (call.opset() >= clip_bounds_become_inputs) {
    return {Activation::Kind::clamp, -most, most};
  }
  return {Activation::Kind::clamp, call.node().get("min", -most), call.node().get("max", most)};
}

std::optional<Activation> known_clip(const Call& call) {
  Activation clamp = default_clip(call);
  for (const auto& [slot, bound] : {std::pair(1, &clamp.lowest), std::pair(2, &clamp.highest)}) {
    if (call.has(slot)) {
      if (!call.input(slot).constant) {
        return std::nullopt;
      }
      *bound = call.input(slot).load().at<float>(0);
    }
  }
  return clamp;
}

}  // namespace

std::optional<Activation> activation_of(const Call& call) {
  const Operation& operation = call.operation();
  if (operation.is("Relu")) {
    return Activation{Activation::Kind::clamp, 0, std::numeric_limits<float>::infinity()};
  }
  if (operation.is("Sigmoid")) {
    return Activation{Activation::Kind::sigmoid};
  }
  if (operation.is("Tanh")) {
    return Activation{Activation::Kind::tanh};
  }
  return operation.is("Clip") ? known_clip(call) : std::nullopt;
}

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

Binding clip(const Call& call) {
  call.require_float32();
  for (const size_t slot : {1, 2}) {
    if (call.has(slot) &&
        (call.opset() < clip_bounds_become_inputs || element_count(call.shape(slot)) != 1)) {
      throw InputError("a bound must be an attribute before opset 11 and one number from then on");
    }
  }
  return {{call.type(0)},
          [count = element_count(call.shape(0)),
           fallback = default_clip(call)](const Buffers& buffers) {
            const auto bound = [&](size_t slot, float otherwise) {
              const auto* given = buffers.input<float>(slot);
              return given == nullptr ? otherwise : *given;
            };
            const float lowest = bound(1, fallback.lowest);
            const float highest = bound(2, fallback.highest);
            for (int64_t index = 0; index < count; ++index) {
              buffers.output<float>()[index] =
                  std::min(std::max(buffers.input<float>(0)[index], lowest), highest);
            }
          }};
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
