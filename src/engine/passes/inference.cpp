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

// A small file could otherwise fill the memory while it loads, by broadcasting.
bool is_worth_folding(const Program& program, const Operation& operation) {
  constexpr size_t always_bytes = size_t{1} << 20U;
  constexpr size_t widest_cast = 8;
  size_t input_bytes = 0;
  for (const ValueId input : operation.inputs) {
    input_bytes += input == no_value ? 0 : program.values[input].type.byte_size();
  }
  return program.values[operation.outputs[0]].type.byte_size() <=
         std::max(always_bytes, widest_cast * input_bytes);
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
  } else if (is_worth_folding(program, operation)) {
    evaluate(program, operation);
  } else {
    return true;
  }
  return false;
}

template <class Ready>
void bind_all(Program& program, Ready ready) {
  std::vector<Operation> kept;
  for (Operation& operation : program.operations) {
    if (!ready(operation) || blaming(*operation.node, [&] { return bind(program, operation); })) {
      kept.push_back(std::move(operation));
    }
  }
  program.operations = std::move(kept);
  // Lets go of the results that only fed other constants.
  const std::vector<int64_t> uses = program.count_uses();
  for (size_t id = 0; id < uses.size(); ++id) {
    if (uses[id] == 0) {
      program.values[id].constant.reset();
    }
  }
}

}  // namespace

void fold_constants(Program& program) {
  bind_all(program,
           [&](const Operation& operation) { return has_constant_inputs(program, operation); });
}

void infer_and_fold(Program& program, const std::vector<TensorType>& inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    program.values[program.inputs[index]].type = inputs[index];
  }
  bind_all(program, [](const Operation&) { return true; });
}

}  // namespace runoff::engine
