// The gradients of arithmetic and of the activations.
#include <numbers>

#include "engine/gradients/backward.h"
#include "engine/ops/ops.h"

namespace runoff::engine::gradients {
namespace {

using Step = const Backward&;

// For an operator of one input, whose derivative is `slope`.
void chain(Step step, ValueId slope) {
  step.give(0, step.times(step.gradient(), slope));
}

ValueId one_minus(Step step, ValueId value) {
  return step.builder.emit("Sub", {step.number(1), value});
}

ValueId where_above(Step step, double bound, ValueId then, ValueId otherwise) {
  return step.builder.emit(
      "Where", {step.builder.with_number("Greater", step.input(), bound), then, otherwise});
}

void pass_on(Step step) {
  step.give(0, step.gradient());
}

void flat(Step /*step*/) {}

void of_sum(Step step) {
  step.give(0, step.gradient());
  step.give(1, step.times_number(step.gradient(), step.call.operation().is("Sub") ? -1 : 1));
}

void of_product(Step step) {
  for (const size_t slot : {0, 1}) {
    step.give(slot, step.times(step.gradient(), step.input(1 - slot)));
  }
}

void of_quotient(Step step) {
  const ValueId share = step.builder.emit("Div", {step.gradient(), step.input(1)});
  step.give(0, share);
  step.give(1, step.times_number(step.times(share, step.result()), -1));
}

void of_power(Step step) {
  Builder& builder = step.builder;
  const ValueId exponent = builder.cast(step.input(1), DType::float32);
  const ValueId lowered =
      builder.emit("Pow", {step.input(), builder.with_number("Sub", exponent, 1)});
  chain(step, step.times(lowered, exponent));
  step.give(1, step.times(step.times(step.gradient(), step.result()),
                          builder.emit("Log", {step.input()})));
}

// Of equal operands, the first takes it all.
void of_extreme(Step step) {
  ValueId rest = step.gradient();
  for (size_t slot = 0; slot < step.call.input_count(); ++slot) {
    const ValueId is_taken = step.builder.emit("Equal", {step.input(slot), step.result()});
    step.give(slot, step.builder.emit("Where", {is_taken, rest, step.number(0)}));
    rest = step.builder.emit("Where", {is_taken, step.number(0), rest});
  }
}

void of_where(Step step) {
  step.give(1, step.builder.emit("Where", {step.input(), step.gradient(), step.number(0)}));
  step.give(2, step.builder.emit("Where", {step.input(), step.number(0), step.gradient()}));
}

void of_activation(Step step) {
  const std::optional<Activation> function = ops::activation_of(step.call);
  if (!function) {
    throw UnsupportedError("native has no gradient for it unless its bounds are constants");
  }
  const ValueId value = slope_takes_result(*function) ? step.result() : step.input();
  step.give(
      0, step.builder.emit(activation_gradient, {step.gradient(), value}, with_rule(*function))[0]);
}

void of_prelu(Step step) {
  chain(step, where_above(step, 0, step.number(1), step.input(1)));
  step.give(1, step.times(step.gradient(), step.builder.with_number("Min", step.input(), 0)));
}

void of_swish(Step step) {
  const Activation unscaled{Activation::Kind::silu};
  const ValueId scaled = step.times_number(step.input(), step.call.real("alpha", 1));
  step.give(
      0, step.builder.emit(activation_gradient, {step.gradient(), scaled}, with_rule(unscaled))[0]);
}

// Elu, Selu and Celu.
void of_exponential_unit(Step step) {
  const Call& call = step.call;
  const bool is_scaled = call.operation().is("Selu");
  const double alpha = call.real("alpha", is_scaled ? 1.67326319F : 1);
  const double gamma = is_scaled ? call.real("gamma", 1.05070102F) : 1;
  const ValueId below = step.builder.with_number("Add", step.result(), alpha * gamma);
  chain(step, where_above(step, 0, step.number(gamma),
                          step.times_number(below, call.operation().is("Celu") ? 1 / alpha : 1)));
}

void of_mish(Step step) {
  Builder& builder = step.builder;
  const ValueId gate = builder.emit("Tanh", {builder.emit("Softplus", {step.input()})});
  const ValueId bend =
      step.times(one_minus(step, step.times(gate, gate)), builder.emit("Sigmoid", {step.input()}));
  chain(step, builder.emit("Add", {gate, step.times(step.input(), bend)}));
}

void of_softsign(Step step) {
  const ValueId root = one_minus(step, step.builder.emit("Abs", {step.result()}));
  chain(step, step.times(root, root));
}

void of_erf(Step step) {
  const ValueId exponent = step.times_number(step.times(step.input(), step.input()), -1);
  chain(step,
        step.times_number(step.builder.emit("Exp", {exponent}), 2 * std::numbers::inv_sqrtpi));
}

void divide_by(Step step, ValueId divisor) {
  step.give(0, step.builder.emit("Div", {step.gradient(), divisor}));
}

}  // namespace

std::vector<GradientRule> elementwise_rules() {
  return {
      {"Abs", [](Step step) { chain(step, step.builder.emit("Sign", {step.input()})); }},
      {"Add", of_sum},
      {"Cast", pass_on},
      {"Ceil", flat},
      {"Celu", of_exponential_unit},
      {"Clip", of_activation},
      {"Cos",
       [](Step step) {
         chain(step, step.times_number(step.builder.emit("Sin", {step.input()}), -1));
       }},
      {"Div", of_quotient},
      {"Elu", of_exponential_unit},
      {"Erf", of_erf},
      {"Exp", [](Step step) { chain(step, step.result()); }},
      {"Floor", flat},
      {"Gelu", of_activation},
      {"HardSigmoid", of_activation},
      {"HardSwish", of_activation},
      {"LeakyRelu", of_activation},
      {"Log", [](Step step) { divide_by(step, step.input()); }},
      {"Max", of_extreme},
      {"Min", of_extreme},
      {"Mish", of_mish},
      {"Mul", of_product},
      {"Neg", [](Step step) { chain(step, step.number(-1)); }},
      {"PRelu", of_prelu},
      {"Pow", of_power},
      {"Reciprocal",
       [](Step step) {
         chain(step, step.times_number(step.times(step.result(), step.result()), -1));
       }},
      {"Relu", of_activation},
      {"Round", flat},
      {"Selu", of_exponential_unit},
      {"Sigmoid", of_activation},
      {"Sign", flat},
      {"Sin", [](Step step) { chain(step, step.builder.emit("Cos", {step.input()})); }},
      {"Softplus", [](Step step) { chain(step, step.builder.emit("Sigmoid", {step.input()})); }},
      {"Softsign", of_softsign},
      {"Sqrt", [](Step step) { divide_by(step, step.times_number(step.result(), 2)); }},
      {"Sub", of_sum},
      {"Swish", of_swish},
      {"Tanh", of_activation},
      {"ThresholdedRelu",
       [](Step step) {
         step.give(0,
                   where_above(step, step.call.real("alpha", 1), step.gradient(), step.number(0)));
       }},
      {"Where", of_where},
  };
}

}  // namespace runoff::engine::gradients
