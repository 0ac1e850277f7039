#include "engine/gradients/backward.h"

#include <algorithm>

#include "engine/ops/ops.h"

namespace runoff::engine::gradients {
namespace {

using RuleTable = std::map<std::string_view, void (*)(const Backward&)>;

const RuleTable& all_rules() {
  static const RuleTable table = [] {
    RuleTable found;
    for (const auto family : {elementwise_rules, layer_rules, movement_rules}) {
      for (const GradientRule& rule : family()) {
        found.emplace(rule.op_type, rule.apply);
      }
    }
    return found;
  }();
  return table;
}

ValueId summed_to(Builder& builder, ValueId value, const Shape& shape) {
  const Shape whole = builder.shape(value);
  if (element_count(whole) == element_count(shape)) {
    return builder.reshape(value, shape);
  }
  const Shape padded = ops::followed_by(Shape(whole.size() - shape.size(), 1), shape);
  Shape axes = ops::axis_range(0, whole.size());
  std::erase_if(axes, [&](int64_t axis) { return padded[axis] != 1; });
  // The mean of an image keeps its layout.
  if (whole.size() == 4 && axes == Shape{2, 3}) {
    const ValueId mean = builder.reduce("ReduceMean", value, axes);
    return builder.with_number("Mul", mean, static_cast<double>(whole[2] * whole[3]));
  }
  return builder.reshape(builder.reduce("ReduceSum", value, axes), shape);
}

std::vector<bool> mark_varying(const Program& program, const Ids& parameters) {
  std::vector<bool> varies(program.values.size());
  for (const ValueId parameter : parameters) {
    varies[parameter] = true;
  }
  for (const Operation& operation : program.operations) {
    const bool reads_varying = std::ranges::any_of(
        operation.inputs, [&](ValueId id) { return id != no_value && varies[id]; });
    for (const ValueId output : operation.outputs) {
      const TensorType& type = program.values[output].type;
      varies[output] = reads_varying && is_floating(type.dtype) && element_count(type.shape) > 0;
    }
  }
  return varies;
}

void apply_rule(const Backward& step) {
  const Operation& operation = step.call.operation();
  if (operation.is_view()) {
    return step.give(0, step.builder.reshape(step.gradient(), step.call.shape(0)));
  }
  const auto rule = all_rules().find(operation.definition->name);
  if (rule == all_rules().end() || step.call.output().type.dtype == DType::float64) {
    throw UnsupportedError("native has no gradient for it");
  }
  rule->second(step);
}

}  // namespace

ValueId Backward::gradient(size_t slot) const {
  const auto found = gradients_.find(result(slot));
  return found != gradients_.end()
             ? found->second
             : builder.filled(call.output(slot).type.shape, 0, DType::float32);
}

void Backward::give(size_t slot, ValueId value) const {
  if (!wants(slot)) {
    return;
  }
  value = summed_to(builder, builder.widened(value), call.shape(slot));
  const auto [entry, is_first] = gradients_.try_emplace(input(slot), value);
  if (!is_first) {
    entry->second = builder.emit("Add", {value, entry->second});
  }
}

std::vector<std::string> differentiable_operators() {
  std::vector<std::string> names;
  for (const auto& [name, rule] : all_rules()) {
    names.emplace_back(name);
  }
  return names;
}

Ids differentiate(Program& program, Builder& builder, ValueId value, ValueId gradient,
                  const Ids& parameters) {
  const std::vector<bool> varies = mark_varying(program, parameters);
  std::map<ValueId, ValueId> gradients{{value, gradient}};
  for (size_t index = program.operations.size(); index-- > 0;) {
    // A copy, since rules add operations.
    const Operation operation = program.operations[index];
    const auto is_reached = [&](ValueId id) { return varies[id] && gradients.contains(id); };
    if (std::ranges::any_of(operation.outputs, is_reached)) {
      const Call call(program, operation);
      builder.serve(*operation.node);
      blaming(*operation.node, [&] { apply_rule({call, builder, varies, gradients}); });
    }
  }
  Ids found;
  for (const ValueId parameter : parameters) {
    found.push_back(gradients.contains(parameter) ? gradients[parameter] : no_value);
  }
  return found;
}

}  // namespace runoff::engine::gradients
