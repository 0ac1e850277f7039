// Which operation makes a value and which reads it, for passes that look for a pattern.
#pragma once

#include "engine/operator.h"

namespace runoff::engine {

// It describes the program as it was when this was made. A pass may meanwhile rewrite an operation
// in its place, with the same output, and leave those that it made needless to `prune`.
class Links {
 public:
  explicit Links(Program& program);

  Program& program() const { return program_; }
  Call call(const Operation& operation) const { return {program_, operation}; }
  const Value& value(ValueId id) const { return program_.values[id]; }
  const Shape& shape(ValueId id) const { return value(id).type.shape; }
  int64_t uses(ValueId id) const { return links_[id].uses; }
  // Whether it is float32 and not empty, as the operands of a fast kernel are.
  bool holds_floats(ValueId id) const;
  // The value of a floating-point constant of one element.
  std::optional<double> number(ValueId id) const;

  // These return null if there is no such operation.
  Operation* producer(ValueId id) const { return id == no_value ? nullptr : links_[id].producer; }
  Operation* producer(ValueId id, std::string_view op_type) const;
  Operation* last_reader(ValueId id) const { return links_[id].last_reader; }
  // No other operand and no output of the graph names the value.
  Operation* sole_reader(ValueId id) const { return uses(id) == 1 ? last_reader(id) : nullptr; }

 private:
  struct Link {
    Operation* producer = nullptr;
    Operation* last_reader = nullptr;
    int64_t uses = 0;
  };

  Program& program_;
  std::vector<Link> links_;
};

// A value times a number.
struct Scaling {
  ValueId operand;
  float factor;
};
// For a Mul or Div that is one, by a finite number other than zero, and keeps the shape.
std::optional<Scaling> scaling_of(const Links& links, const Operation& operation);

}  // namespace runoff::engine
