// An operator's contract: given its operands' types, it checks them and states the types of its
// outputs and the reference kernel that computes them.
#pragma once

#include <optional>
#include <string_view>

#include "engine/program.h"

namespace runoff::engine {

// The last version of ONNX's operator set whose changes the operators follow.
inline constexpr int64_t newest_opset = 29;

// One use of an operator.
class Call {
 public:
  Call(const Program& program, const Operation& operation)
      : program_(program), operation_(operation) {}

  const Operation& operation() const { return operation_; }
  // Another operation on the same values.
  Call of(const Operation& other) const { return {program_, other}; }
  const Node& node() const { return *operation_.node; }
  int64_t opset() const { return program_.opset; }

  size_t input_count() const { return operation_.inputs.size(); }
  bool has(size_t slot) const { return operation_.input(slot) != no_value; }
  // Throws InputError if the input is omitted, as do those below.
  const Value& input(size_t slot) const;
  const TensorType& type(size_t slot) const { return input(slot).type; }
  const Shape& shape(size_t slot) const { return type(slot).shape; }
  DType dtype(size_t slot) const { return type(slot).dtype; }
  // The operation that makes an input. Null for a constant and for an input of the graph.
  const Operation* producer(size_t slot) const;
  // Known only after binding.
  const Value& output(size_t slot = 0) const { return program_.values[operation_.outputs[slot]]; }
  size_t output_count() const { return operation_.outputs.size(); }

  int64_t integer(std::string_view attribute, int64_t fallback) const;
  bool flag(std::string_view attribute) const { return integer(attribute, 0) != 0; }
  // The position of a text attribute among those implemented, of which the first is the default.
  size_t choice(std::string_view attribute, std::initializer_list<std::string_view> names) const;
  // An input that decides a shape. Throws UnsupportedError unless it is known before the run.
  Tensor known(size_t slot) const;
  std::vector<int64_t> integers(size_t slot) const;
  // A list that was an attribute before opset `moved_in`, and is an input from then on.
  std::optional<std::vector<int64_t>> integers(std::string_view attribute, size_t slot,
                                               int64_t moved_in) const;

  // The element type of all the inputs from `first` on. Throws InputError if they differ.
  DType common_dtype(size_t first = 0) const;
  void require_float32() const;

 private:
  const Program& program_;
  const Operation& operation_;
};

struct Binding {
  std::vector<TensorType> outputs;
  // If empty, the output is a view: the first input's elements under another shape.
  Kernel kernel;
  // The output itself, if the inputs' types alone decide it.
  std::optional<Tensor> known;
};

using Binder = Binding(const Call&);

struct Operator {
  std::string_view name;
  // Models of an earlier opset are refused, since the operator meant something else there.
  int64_t first_opset;
  size_t max_inputs;
  Binder* bind;
};

// Null if the engine lacks it.
const Operator* find_operator(const Node& node);
const Operator* find_operator(std::string_view name);
void check_signature(const Operator& definition, const Node& node, int64_t opset);

}  // namespace runoff::engine
