// The choice between an operation's reference kernel and a fast one.
#include <algorithm>

#include "engine/fast_kernel.h"
#include "engine/passes/passes.h"

namespace runoff::engine {

void choose_fast_kernels(Program& program) {
  // No fast kernel need think of empty tensors, or of results that are not float32.
  const auto is_empty = [&](ValueId id) {
    return element_count(program.values[id].type.shape) == 0;
  };
  // Old exporters give a Resize empty lists in place of those that they leave out.
  const auto has_empty_operand = [&](const Operation& operation) {
    const auto inputs =
        std::span(operation.inputs).first(operation.is("Resize") ? 1 : operation.inputs.size());
    return std::ranges::any_of(inputs, [&](ValueId id) { return id != no_value && is_empty(id); });
  };
  for (Operation& operation : program.operations) {
    const Call call(program, operation);
    if (!operation.is_view() && call.output().type.dtype == DType::float32 &&
        !has_empty_operand(operation) && std::ranges::none_of(operation.outputs, is_empty)) {
      operation.fast = find_fast_kernel(call);
    }
  }
}

}  // namespace runoff::engine
