// Reverse-mode differentiation of a program, by one rule for each operator.
#pragma once

#include <map>

#include "engine/gradients/operators.h"

namespace runoff::engine::gradients {

// What a rule sees: one operation, and the gradients that have reached its outputs.
class Backward {
 public:
  Backward(const Call& operation, Builder& emitter, const std::vector<bool>& varies,
           std::map<ValueId, ValueId>& gradients)
      : call(operation), builder(emitter), varies_(varies), gradients_(gradients) {}

  ValueId input(size_t slot = 0) const { return call.id(slot); }
  ValueId result(size_t slot = 0) const { return call.operation().outputs[slot]; }
  // Zeros if none has reached that output.
  ValueId gradient(size_t slot = 0) const;
  // Whether that input depends on a parameter.
  bool wants(size_t slot) const { return call.has(slot) && varies_[call.id(slot)]; }
  // Adds to an input's gradient, after summing over the axes along which it was broadcast.
  void give(size_t slot, ValueId value) const;

  ValueId times(ValueId left, ValueId right) const { return builder.emit("Mul", {left, right}); }
  ValueId times_number(ValueId value, double number) const {
    return number == 1 ? value : builder.with_number("Mul", value, number);
  }
  ValueId number(double value) const { return builder.scalar(value, DType::float32); }

  const Call& call;
  Builder& builder;

 private:
  const std::vector<bool>& varies_;
  std::map<ValueId, ValueId>& gradients_;
};

struct GradientRule {
  std::string_view op_type;
  void (*apply)(const Backward&);
};

// By the file that defines them.
std::vector<GradientRule> elementwise_rules();
std::vector<GradientRule> layer_rules();
std::vector<GradientRule> movement_rules();

// The operators that have one, by name.
std::vector<std::string> differentiable_operators();

// Adds the operations that take `gradient`, which is that of `value`, back to the parameters.
// Returns one gradient for each, or no_value if `value` does not depend on it. Throws
// UnsupportedError, naming the node, if an operator between them has no rule.
Ids differentiate(Program& program, Builder& builder, ValueId value, ValueId gradient,
                  const Ids& parameters);

}  // namespace runoff::engine::gradients
