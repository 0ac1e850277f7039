// Removal of operations that have no effect.
#include <algorithm>
#include <numeric>

#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

void bypass_renamings(Program& program) {
  std::vector<ValueId> original(program.values.size());
  std::iota(original.begin(), original.end(), 0);
  const auto resolve = [&](std::vector<ValueId>& ids) {
    for (ValueId& id : ids) {
      id = id == no_value ? no_value : original[id];
    }
  };
  for (Operation& operation : program.operations) {
    resolve(operation.inputs);
    if (operation.is_view() &&
        program.values[operation.inputs[0]].type == program.values[operation.outputs[0]].type) {
      original[operation.outputs[0]] = operation.inputs[0];
    }
  }
  resolve(program.outputs);
}

}  // namespace

void prune(Program& program) {
  bypass_renamings(program);
  drop_dead_operations(program);
}

void drop_dead_operations(Program& program) {
  std::vector<bool> needed(program.values.size());
  for (const ValueId output : program.outputs) {
    needed[output] = true;
  }
  std::vector<Operation> kept;
  for (size_t index = program.operations.size(); index-- > 0;) {
    Operation& operation = program.operations[index];
    if (std::ranges::none_of(operation.outputs, [&](ValueId id) -> bool { return needed[id]; })) {
      continue;
    }
    for (const ValueId input : operation.inputs) {
      if (input != no_value) {
        needed[input] = true;
      }
    }
    kept.push_back(std::move(operation));
  }
  std::ranges::reverse(kept);
  program.operations = std::move(kept);
}

}  // namespace runoff::engine
