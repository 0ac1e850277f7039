#include "engine/passes/links.h"

#include <cmath>

namespace runoff::engine {

Links::Links(Program& program) : program_(program), links_(program.values.size()) {
  for (Operation& operation : program.operations) {
    for (const ValueId input : operation.inputs) {
      if (input != no_value) {
        links_[input].last_reader = &operation;
        ++links_[input].uses;
      }
    }
    for (const ValueId output : operation.outputs) {
      links_[output].producer = &operation;
    }
  }
  for (const ValueId output : program.outputs) {
    ++links_[output].uses;
  }
}

bool Links::holds_floats(ValueId id) const {
  return value(id).type.dtype == DType::float32 && element_count(shape(id)) > 0;
}

std::optional<double> Links::number(ValueId id) const {
  const Value& held = value(id);
  if (!held.constant || !is_floating(held.type.dtype) || element_count(held.type.shape) != 1) {
    return std::nullopt;
  }
  return held.load().at<double>(0);
}

Operation* Links::producer(ValueId id, std::string_view op_type) const {
  Operation* found = producer(id);
  return found != nullptr && found->is(op_type) ? found : nullptr;
}

std::optional<Scaling> scaling_of(const Links& links, const Operation& operation) {
  const bool divides = operation.is("Div");
  if (!divides && !operation.is("Mul")) {
    return std::nullopt;
  }
  const size_t slot = divides || links.number(operation.inputs[1]) ? 1 : 0;
  const ValueId operand = operation.inputs[1 - slot];
  const double number = links.number(operation.inputs[slot]).value_or(0);
  // Such factors can be applied in another order without leaving the range of a float.
  constexpr double reach = 1e6;
  if (!(std::abs(number) > 1 / reach && std::abs(number) < reach) ||
      links.shape(operand) != links.shape(operation.outputs[0])) {
    return std::nullopt;
  }
  return Scaling{operand, static_cast<float>(divides ? 1 / number : number)};
}

}  // namespace runoff::engine
