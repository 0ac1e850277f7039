// Type inference and constant folding. They are one pass, because each feeds the other: a shape
// folds to a constant, which decides the next shape.
#include <algorithm>

#include "engine/operator.h"
#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

bool has_constant_inputs(const Program& program, const Operation& operation) {
  return std::ranges::all_of(operation.inputs, [&](ValueId input) {
    return input == no_value || program.values[input].constant;
  });
}

void evaluate(Program& program, const Operation& operation) {
  std::vector<Tensor> held;
  std::vector<const std::byte*> inputs;
  for (const ValueId input : operation.inputs) {
    held.push_back(input == no_value ? Tensor() : program.values[input].load());
    inputs.push_back(held.back().data());
  }
  std::vector<std::byte*> outputs;
  bool empty = true;
  for (const ValueId output : operation.outputs) {
    Value& value = program.values[output];
    Tensor result(value.type.dtype, value.type.shape);
    empty = empty && result.size() == 0;
    outputs.push_back(result.data());
    value = Value::of(result);
  }
  if (!empty) {
    operation.kernel({inputs, outputs});
  }
}

// Returns whether the operation is still needed.
bool bind(Program& program, Operation& operation) {
  Binding binding = operation.definition->bind(Call(program, operation));
  if (binding.outputs.size() != operation.outputs.size()) {
    throw UnsupportedError("it is implemented with {}, not {}",
                           counted(std::ssize(binding.outputs), "output"),
                           operation.outputs.size());
  }
  for (size_t slot = 0; slot < binding.outputs.size(); ++slot) {
    element_count(binding.outputs[slot].shape);  // Throws if it is past the limits.
    program.values[operation.outputs[slot]].type = binding.outputs[slot];
  }
  operation.kernel = std::move(binding.kernel);
  Value& first = program.values[operation.outputs[0]];
  if (binding.known) {
    first = Value::of(*binding.known);
  } else if (!has_constant_inputs(program, operation)) {
    return true;
  } else if (operation.is_view()) {
    first.constant = program.values[operation.inputs[0]].constant;
  } else {
    evaluate(program, operation);
  }
  return false;
}

}  // namespace

void infer_and_fold(Program& program, const std::vector<TensorType>& inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    program.values[program.inputs[index]].type = inputs[index];
  }
  std::vector<Operation> kept;
  for (Operation& operation : program.operations) {
    if (blaming(*operation.node, [&] { return bind(program, operation); })) {
      kept.push_back(std::move(operation));
    }
  }
  program.operations = std::move(kept);
}

}  // namespace runoff::engine
