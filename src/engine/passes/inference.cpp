// Type inference and constant folding. They are one pass, because each feeds the other: a shape
// folds to a constant, which decides the next shape.
#include <algorithm>
#include <utility>

#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

template <class Ready>
void bind_all(Program& program, const Inference& settings, Ready ready) {
  Builder builder(program, settings);
  for (Operation& operation : std::exchange(program.operations, {})) {
    builder.resolve(operation.inputs);
    if (!ready(operation)) {
      program.operations.push_back(std::move(operation));
    } else if (!settings.is_conditional) {
      blaming(*operation.node, [&] { builder.add(std::move(operation)); });
    } else {
      try {
        builder.add(operation);
      } catch (const Error&) {
        program.operations.push_back(std::move(operation));
      }
    }
  }
  builder.resolve(program.outputs);
  // Lets go of the results that only fed other constants.
  const std::vector<int64_t> uses = program.count_uses();
  for (size_t id = 0; id < uses.size(); ++id) {
    if (uses[id] == 0) {
      program.values[id].constant.reset();
    }
  }
}

}  // namespace

void fold_constants(Program& program, const Inference& settings) {
  const auto is_constant = [&](ValueId id) {
    return id == no_value || program.values[id].constant;
  };
  // An Expand waits, so that each plan can see what it repeats.
  bind_all(program, settings, [&](const Operation& operation) {
    return operation.definition->body.perform == nullptr && !operation.is("Expand") &&
           std::ranges::all_of(operation.inputs, is_constant);
  });
}

void infer_and_fold(Program& program, const std::vector<TensorType>& inputs,
                    const Inference& settings) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    settings.limits.check(inputs[index]);
    program.values[program.inputs[index]].type = inputs[index];
  }
  bind_all(program, settings, [](const Operation&) { return true; });
}

}  // namespace runoff::engine
