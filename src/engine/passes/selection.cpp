// The choice between an operation's reference kernel and a fast one.
#include <algorithm>

#include "engine/fast_kernel.h"
#include "engine/passes/passes.h"

namespace runoff::engine {

void choose_fast_kernels(Program& program) {
  // No fast kernel need think of empty tensors, or of results that are not float32.
  const auto is_empty = [&](ValueId id) {
    return id != no_value && element_count(program.values[id].type.shape) == 0;
  };
  for (Operation& operation : program.operations) {
    const Call call(program, operation);
    if (call.output().type.dtype == DType::float32 &&
        std::ranges::none_of(operation.inputs, is_empty) &&
        std::ranges::none_of(operation.outputs, is_empty)) {
      operation.fast = find_fast_kernel(call);
    }
  }
}

}  // namespace runoff::engine
