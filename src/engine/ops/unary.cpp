// Functions of one element: the activations, plain mathematics and Cast.
#include <cmath>

#include "engine/ops/numeric.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {
namespace {

// One kernel serves all floating-point types and all functions, which keeps the build quick.
Binding real(const Call& call, std::function<double(double)> function) {
  const int64_t count = element_count(call.shape(0));
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [count, function](const Buffers& buffers) {
      for (int64_t index = 0; index < count; ++index) {
        const auto value = convert<double>(buffers.input<T>(0)[index]);
        buffers.output<T>()[index] = convert<T>(function(value));
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

// For a function that is exact in every type of number.
template <class Function>
Binding exact(const Call& call, Function function) {
  const int64_t count = element_count(call.shape(0));
  Kernel kernel = for_number(call.dtype(0), [&]<class T>(T) {
    return [count, function](const Buffers& buffers) {
      for (int64_t index = 0; index < count; ++index) {
        const auto value = convert<Native<T>>(buffers.input<T>(0)[index]);
        buffers.output<T>()[index] = convert<T>(function(value));
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

template <class T>
T negative(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(0 - static_cast<uint64_t>(value));
  } else {
    return -value;
  }
}

double logistic(double value) {
  return 1 / (1 + std::exp(-value));
}

Activation hard_gate(const Call& call) {
  if (call.operation().is("HardSwish")) {
    return {.kind = Activation::Kind::hard_swish, .slope = 1.0F / 6, .intercept = 0.5F};
  }
  return {.kind = Activation::Kind::hard_sigmoid,
          .slope = call.node().get("alpha", 0.2F),
          .intercept = call.node().get("beta", 0.5F)};
}

double hard_step(const Activation& gate, double value) {
  return std::clamp(value * gate.slope + gate.intercept, 0.0, 1.0);
}

float leak_of(const Call& call) {
  return call.node().get("alpha", 0.01F);
}

constexpr int64_t clip_bounds_become_inputs = 11;

// The bounds of a Clip that has no inputs for them.
template <class T>
std::pair<T, T> default_bounds(const Call& call) {
  constexpr T lowest = std::numeric_limits<T>::lowest();
  constexpr T highest = std::numeric_limits<T>::max();
  if (call.opset() >= clip_bounds_become_inputs) {
    return {lowest, highest};
  }
  return {convert<T>(call.node().get("min", std::numeric_limits<float>::lowest())),
          convert<T>(call.node().get("max", std::numeric_limits<float>::max()))};
}

std::optional<Activation> known_clip(const Call& call) {
  const auto [lowest, highest] = default_bounds<float>(call);
  Activation clamp{Activation::Kind::clamp, lowest, highest};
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

Binding conversion(const Call& call, DType to) {
  const DType from = call.dtype(0);
  if (from == to) {
    return identity(call);
  }
  return {{{to, call.shape(0)}},
          [from, to, count = element_count(call.shape(0))](const Buffers& buffers) {
            convert_elements(from, buffers.inputs[0], to, buffers.outputs[0], count);
          }};
}

}  // namespace

std::optional<Activation> activation_of(const Call& call) {
  using enum Activation::Kind;
  const Operation& operation = call.operation();
  if (operation.is("Relu")) {
    return Activation{clamp, 0, std::numeric_limits<float>::infinity()};
  }
  if (operation.is("Sigmoid") || operation.is("Tanh")) {
    return Activation{operation.is("Tanh") ? tanh : sigmoid};
  }
  if (operation.is("Swish") && call.node().get("alpha", 1.0F) == 1) {
    return Activation{silu};
  }
  if (operation.is("HardSigmoid") || operation.is("HardSwish")) {
    return hard_gate(call);
  }
  if (operation.is("LeakyRelu")) {
    return Activation{.kind = leaky_relu, .slope = leak_of(call)};
  }
  if (operation.is("PRelu") && call.input(1).constant && element_count(call.shape(1)) == 1) {
    return Activation{.kind = leaky_relu, .slope = call.input(1).load().at<float>(0)};
  }
  return operation.is("Clip") ? known_clip(call) : std::nullopt;
}

Binding relu(const Call& call) {
  // In this order std::max lets NaN through.
  return exact(call, []<class T>(T value) { return std::max(value, T{0}); });
}

Binding abs(const Call& call) {
  return exact(call,
               []<class T>(T value) { return value > T{0} ? value : T{0} + negative(value); });
}

Binding neg(const Call& call) {
  return exact(call, [](auto value) { return negative(value); });
}

Binding clip(const Call& call) {
  for (const size_t slot : {1, 2}) {
    if (call.has(slot) &&
        (call.opset() < clip_bounds_become_inputs || element_count(call.shape(slot)) != 1)) {
      throw InputError("a bound must be an attribute before opset 11 and one number from then on");
    }
  }
  const int64_t count = element_count(call.shape(0));
  Kernel kernel = for_number(call.common_dtype(), [&]<class T>(T) {
    return [count, fallback = default_bounds<Native<T>>(call)](const Buffers& buffers) {
      const auto bound = [&](size_t slot, Native<T> otherwise) {
        const auto* given = buffers.input<T>(slot);
        return given == nullptr ? otherwise : convert<Native<T>>(*given);
      };
      const Native<T> lowest = bound(1, fallback.first);
      const Native<T> highest = bound(2, fallback.second);
      for (int64_t index = 0; index < count; ++index) {
        const auto value = convert<Native<T>>(buffers.input<T>(0)[index]);
        buffers.output<T>()[index] = convert<T>(std::min(std::max(value, lowest), highest));
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

Binding sigmoid(const Call& call) {
  return real(call, logistic);
}

Binding tanh(const Call& call) {
  return real(call, [](double value) { return std::tanh(value); });
}

Binding swish(const Call& call) {
  const double alpha = call.node().get("alpha", 1.0F);
  return real(call, [alpha](double value) { return value * logistic(alpha * value); });
}

Binding hard_sigmoid(const Call& call) {
  return real(call, [gate = hard_gate(call)](double value) { return hard_step(gate, value); });
}

Binding hard_swish(const Call& call) {
  return real(call,
              [gate = hard_gate(call)](double value) { return value * hard_step(gate, value); });
}

Binding leaky_relu(const Call& call) {
  const double leak = leak_of(call);
  return real(call, [leak](double value) { return value < 0 ? leak * value : value; });
}

Binding floor(const Call& call) {
  return real(call, [](double value) { return std::floor(value); });
}

Binding ceil(const Call& call) {
  return real(call, [](double value) { return std::ceil(value); });
}

Binding sqrt(const Call& call) {
  return real(call, [](double value) { return std::sqrt(value); });
}

Binding reciprocal(const Call& call) {
  return real(call, [](double value) { return 1 / value; });
}

Binding exp(const Call& call) {
  return real(call, [](double value) { return std::exp(value); });
}

Binding log(const Call& call) {
  return real(call, [](double value) { return std::log(value); });
}

Binding erf(const Call& call) {
  return real(call, [](double value) { return std::erf(value); });
}

Binding cast(const Call& call) {
  const int64_t code = call.integer("to", 0);
  if (code <= 0 || code > std::numeric_limits<int32_t>::max()) {
    throw InputError("attribute to does not name a type");
  }
  const auto to = static_cast<DType>(code);
  if (dtype_size(to) == 0) {
    throw UnsupportedError("tensors of type {} are not supported", dtype_name(to));
  }
  return conversion(call, to);
}

Binding cast_like(const Call& call) {
  Binding binding = conversion(call, call.dtype(1));
  // Only the type of the second input counts, so a constant stays one.
  if (binding.kernel && call.input(0).constant) {
    binding.known = call.input(0).load().cast(call.dtype(1));
  }
  return binding;
}

}  // namespace runoff::engine::ops
