// Arithmetic, activations, comparisons and casts.
#include "engine/cuda/routines.h"
#include "engine/gradients/operators.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cuda {
namespace {

std::optional<Element> element_of(DType dtype) {
  static const std::map<DType, Element> elements{{DType::float32, Element::float32},
                                                 {DType::int64, Element::int64},
                                                 {DType::int32, Element::int32},
                                                 {DType::uint8, Element::uint8},
                                                 {DType::boolean, Element::truth}};
  const auto found = elements.find(dtype);
  return found == elements.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Function> function_of(const Call& call) {
  using F = Function;
  static const std::map<std::string_view, Function> functions{
      {"Abs", F::absolute},
      {"ActivationGradient", F::gate},
      {"Add", F::add},
      {"And", F::both},
      {"Cast", F::convert},
      {"Ceil", F::ceiling},
      {"Cos", F::cosine},
      {"Div", F::divide},
      {"Equal", F::equal},
      {"Erf", F::erf},
      {"Exp", F::exponential},
      {"Floor", F::floor},
      {"Greater", F::greater},
      {"GreaterOrEqual", F::greater_or_equal},
      {"IsNaN", F::is_nan},
      {"Less", F::less},
      {"LessOrEqual", F::less_or_equal},
      {"Log", F::logarithm},
      {"Max", F::highest},
      {"Min", F::lowest},
      {"Mul", F::multiply},
      {"Neg", F::negate},
      {"Not", F::deny},
      {"Or", F::either},
      {"PRelu", F::leak},
      {"Pow", F::power},
      {"Reciprocal", F::invert},
      {"Sign", F::sign},
      {"Sin", F::sine},
      {"Sqrt", F::root},
      {"Sub", F::subtract},
      {"Where", F::choose},
      {"Xor", F::differ}};
  const auto found = functions.find(call.operation().definition->name);
  const bool is_extreme = call.operation().is("Max") || call.operation().is("Min");
  return found == functions.end() || (is_extreme && call.input_count() != 2)
             ? std::nullopt
             : std::optional(found->second);
}

}  // namespace

Routine map(const Call& call, Gpu& /*gpu*/) {
  const std::optional<Activation> activation = ops::activation_of(call);
  const std::optional<Function> function = activation ? Function::activate : function_of(call);
  const TensorType& result = call.output().type;
  const std::optional<Element> output_type = element_of(result.dtype);
  if (!function || !output_type) {
    return {};
  }
  Map arguments{.count = count_of(result.shape),
                .function = *function,
                .activation = function == Function::gate ? gradients::rule_of<Activation>(call)
                                                         : activation.value_or(Activation()),
                .is_whole = result.dtype != DType::float32,
                .output_type = *output_type};
  std::vector<Shape> strides(activation ? 1 : call.input_count());
  for (size_t slot = 0; slot < strides.size(); ++slot) {
    const std::optional<Element> type = element_of(call.dtype(slot));
    if (!type) {
      return {};
    }
    arguments.types[slot] = *type;
    arguments.is_whole = arguments.is_whole && type != Element::float32;
    strides[slot] = ops::broadcast_strides(call.shape(slot), result.shape);
  }
  const bool has_its_types = arguments.is_whole
                                 ? function < Function::divide
                                 : result.dtype == DType::float32 || result.dtype == DType::boolean;
  if (!has_its_types || !set_walk(arguments.walk, axes_of(result.shape, strides))) {
    return {};
  }
  return launching("elementwise", arguments,
                   [count = strides.size()](Map& bound, const Buffers& buffers) {
                     for (size_t slot = 0; slot < count; ++slot) {
                       bound.inputs[slot] = in<std::byte>(buffers, slot);
                     }
                     bound.output = out<std::byte>(buffers);
                   });
}

}  // namespace runoff::engine::cuda
