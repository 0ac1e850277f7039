// Lets a result take the place of an operand that nothing reads later, which spares memory and
// halves what the step needs of the cache.
#include <algorithm>

#include "engine/cpu/kernels.h"
#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

// Those of which the kernel reads each element only before it writes the same one of its output.
std::vector<ValueId> expendable_operands(const Call& call) {
  const Operation& operation = call.operation();
  if (operation.fast != nullptr && operation.fast->may_overwrite) {
    return operation.inputs;
  }
  // A wider window may go to Winograd's method, whose fallback reads the residual a second time.
  const auto is_pointwise = [&] {
    const Shape& weights = call.shape(1);
    return call.integer("group", 1) == 1 && element_count(weights) == weights[0] * weights[1];
  };
  const ValueId residual = operation.input(residual_slot);
  if (operation.fast == &cpu::convolution && is_pointwise() &&
      !operation.fused.residual_comes_last && std::ranges::count(operation.inputs, residual) == 1) {
    return {residual};
  }
  return {};
}

}  // namespace

void overwrite_operands(Program& program) {
  // No graph output is channels-last, so only operations read these values.
  std::vector<const Operation*> last_readers(program.values.size());
  for (const Operation& operation : program.operations) {
    for (const ValueId input : operation.inputs) {
      if (input != no_value) {
        last_readers[input] = &operation;
      }
    }
  }
  const std::deque<Value> before = program.values;
  const auto has_own_memory = [&](ValueId id) {
    const Value& value = before[id];
    return value.layout == Layout::channels_last && !layouts_agree(value.type.shape) && !value.nest;
  };
  for (const Operation& operation : program.operations) {
    const ValueId output = operation.outputs[0];
    if (!has_own_memory(output)) {
      continue;
    }
    const TensorType& type = before[output].type;
    const std::vector<ValueId> operands = expendable_operands(Call(program, operation));
    const auto spent = std::ranges::find_if(operands, [&](ValueId input) {
      return input != no_value && last_readers[input] == &operation && has_own_memory(input) &&
             before[input].type == type;
    });
    if (spent != operands.end()) {
      program.values[output].nest =
          program.values[*spent].nest.value_or(Nest{*spent, 0, type.shape[1]});
    }
  }
}

}  // namespace runoff::engine
