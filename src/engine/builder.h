// Adds operations to a program whose inputs have types. Each is checked and given its output types
// at once. On the way it may be widened from 16-bit floats, expanded into simpler ones, or folded.
#pragma once

#include <unordered_map>

#include "engine/folding.h"
#include "engine/operator.h"

namespace runoff::engine {

struct Inference {
  Limits limits;
  // If set, large constants that are folded again for another plan keep their identity.
  WeightCache* weights = nullptr;
  // Whether to compute on what an Expand repeats, and expand the result instead.
  bool defers_expansion = false;
  // Whether the program may never run, so that its faults must wait for a run.
  bool is_conditional = false;
  // What folding has spent on the graphs of one model. If null, each has a budget of its own.
  size_t* folded_bytes = nullptr;
};

class Builder {
 public:
  Builder(Program& program, const Inference& settings)
      : program_(program),
        settings_(settings),
        folder_(program, settings.weights, settings.folded_bytes) {}

  void add(Operation operation);
  // Replaces each value that an expansion has computed under another number.
  void resolve(Ids& ids) const;

  // The rest is for an Expander. Operators mean what they do in the newest opset.
  ValueId emit(std::string_view op_type, Ids inputs, Attributes attributes = {});
  Ids emit_many(std::string_view op_type, Ids inputs, Attributes attributes, size_t outputs);
  // For an operator that is in no table.
  Ids emit(const Operator& definition, Ids inputs, Attributes attributes = {}, size_t outputs = 1);
  // Outside an Expander: the node that messages and profiles name for what is emitted next.
  void serve(const Node& node) { serving_ = &node; }

  const TensorType& type(ValueId id) const;
  const Shape& shape(ValueId id) const { return type(id).shape; }

  ValueId constant(const Tensor& values) { return program_.add(Value::of(values)); }
  ValueId integers(const Shape& values);
  ValueId scalar(double value, DType dtype);
  ValueId filled(const Shape& shape, double value, DType dtype);
  // int64 from 0 up to but excluding `count`.
  ValueId counting(int64_t count);

  // With a number of the value's own type as the second operand.
  ValueId with_number(std::string_view op_type, ValueId value, double number);
  ValueId cast(ValueId value, DType dtype);
  // A size of 0 is one of 0.
  ValueId reshape(ValueId value, const Shape& shape);
  ValueId expand(ValueId value, const Shape& shape);
  ValueId transpose(ValueId value, const Shape& order);
  ValueId slice(ValueId value, int64_t axis, int64_t first, int64_t last, int64_t step = 1);
  ValueId concat(Ids parts, int64_t axis);
  // Keeps the axes, and reduces nothing if none is listed.
  ValueId reduce(std::string_view op_type, ValueId value, const Shape& axes);

  // A 16-bit float as float32, and any other value as it is.
  ValueId widened(ValueId value);
  // A Cast, except that readers which widen a 16-bit result get `value` itself.
  ValueId narrowed(ValueId value, DType dtype);

 private:
  bool widen(const Operation& operation);
  bool defer_expansion(const Operation& operation);
  bool add_expansion(const Operation& operation);
  void bind(Operation operation);
  void note_repetition(const Operation& operation);
  // Adds a copy of the operation that has these inputs, and returns its outputs.
  Ids add_again(Operation operation, Ids inputs);

  Program& program_;
  Inference settings_;
  Folder folder_;
  int64_t added_ = 0;
  // The node of the operation that is being added.
  const Node* serving_ = nullptr;
  std::unordered_map<ValueId, ValueId> renamed_;
  // For a 16-bit value, the same in float32.
  std::unordered_map<ValueId, ValueId> twins_;
  // For a value that only repeats a smaller one, that one.
  std::unordered_map<ValueId, ValueId> repeated_;
};

}  // namespace runoff::engine
