// The activations.
#include <numbers>

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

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

Binding relu(const Call& call) {
  // In this order std::max lets NaN through.
  return map_exactly(call, []<class T>(T value) { return std::max(value, T{0}); });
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
    return [count, fallback = default_bounds<T>(call)](const Buffers& buffers) {
      const auto bound = [&](size_t slot, T otherwise) {
        const auto* given = buffers.input<T>(slot);
        return given == nullptr ? otherwise : *given;
      };
      const T lowest = bound(1, fallback.first);
      const T highest = bound(2, fallback.second);
      for (int64_t index = 0; index < count; ++index) {
        const T value = buffers.input<T>(0)[index];
        buffers.output<T>()[index] = std::min(std::max(value, lowest), highest);
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

Binding sigmoid(const Call& call) {
  return map_real(call, logistic);
}

Binding swish(const Call& call) {
  const double alpha = call.node().get("alpha", 1.0F);
  return map_real(call, [alpha](double value) { return value * logistic(alpha * value); });
}

Binding hard_sigmoid(const Call& call) {
  return map_real(call, [gate = hard_gate(call)](double value) { return hard_step(gate, value); });
}

Binding hard_swish(const Call& call) {
  return map_real(
      call, [gate = hard_gate(call)](double value) { return value * hard_step(gate, value); });
}

Binding leaky_relu(const Call& call) {
  const double leak = leak_of(call);
  return map_real(call, [leak](double value) { return value < 0 ? leak * value : value; });
}

Binding elu(const Call& call) {
  const double alpha = call.real("alpha", 1);
  return map_real(call,
                  [=](double value) { return value < 0 ? alpha * std::expm1(value) : value; });
}

Binding selu(const Call& call) {
  const double alpha = call.real("alpha", 1.67326319F);
  const double gamma = call.real("gamma", 1.05070102F);
  return map_real(
      call, [=](double value) { return gamma * (value < 0 ? alpha * std::expm1(value) : value); });
}

Binding celu(const Call& call) {
  const double alpha = call.real("alpha", 1);
  return map_real(
      call, [=](double value) { return value < 0 ? alpha * std::expm1(value / alpha) : value; });
}

bool approximates_gelu(const Call& call) {
  return call.choice("approximate", {"none", "tanh"}) == 1;
}

Binding gelu(const Call& call) {
  if (!approximates_gelu(call)) {
    return map_real(
        call, [](double value) { return value * std::erfc(-value / std::numbers::sqrt2) / 2; });
  }
  return map_real(call, [](double value) {
    return value * logistic(2 * gelu_slope * (value + gelu_cube * value * value * value));
  });
}

double soft_maximum(double value) {
  return std::max(value, 0.0) + std::log1p(std::exp(-std::abs(value)));
}

Binding softplus(const Call& call) {
  return map_real(call, soft_maximum);
}

Binding mish(const Call& call) {
  return map_real(call, [](double value) { return value * std::tanh(soft_maximum(value)); });
}

Binding softsign(const Call& call) {
  return map_real(call, [](double value) { return value / (1 + std::abs(value)); });
}

Binding thresholded_relu(const Call& call) {
  const double alpha = call.real("alpha", 1);
  return map_real(call, [=](double value) { return value > alpha ? value : 0; });
}

Binding shrink(const Call& call) {
  const double bias = call.real("bias", 0);
  const double reach = call.real("lambd", 0.5F);
  return map_real(call, [=](double value) {
    return value < -reach ? value + bias : value > reach ? value - bias : 0;
  });
}

Ids gated_unit(const Call& call, Builder& builder) {
  call.require_shape(1, call.shape(0));
  const std::string_view gate = call.operation().is("SwiGLU") ? "Swish" : "Gelu";
  return {
      builder.emit("Mul", {builder.emit(gate, {call.id(0)}, call.node().attributes), call.id(1)})};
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
  if (operation.is("Gelu")) {
    return Activation{approximates_gelu(call) ? gelu_tanh : Activation::Kind::gelu};
  }
  if (operation.is("LeakyRelu")) {
    return Activation{.kind = leaky_relu, .slope = leak_of(call)};
  }
  if (operation.is("PRelu") && call.input(1).constant && element_count(call.shape(1)) == 1) {
    return Activation{.kind = leaky_relu, .slope = call.input(1).load().at<float>(0)};
  }
  return operation.is("Clip") ? known_clip(call) : std::nullopt;
}

Operators activation_operators() {
  return {
      {"Celu", 12, 1, celu},
      {"Clip", 6, 3, clip},
      {"Elu", 6, 1, elu},
      {"GeGLU", 29, 2, gated_unit},
      {"Gelu", 20, 1, gelu},
      {"HardSigmoid", 6, 1, hard_sigmoid},
      {"HardSwish", 14, 1, hard_swish},
      {"LeakyRelu", 6, 1, leaky_relu},
      {"Mish", 18, 1, mish},
      {"Relu", 1, 1, relu},
      {"Selu", 6, 1, selu},
      {"Shrink", 9, 1, shrink, {.refuses = "integers"}},
      {"Sigmoid", 1, 1, sigmoid},
      {"Softplus", 1, 1, softplus},
      {"Softsign", 1, 1, softsign},
      {"SwiGLU", 28, 2, gated_unit},
      {"Swish", 24, 1, swish},
      {"ThresholdedRelu", 10, 1, thresholded_relu},
  };
}

}  // namespace runoff::engine::ops
