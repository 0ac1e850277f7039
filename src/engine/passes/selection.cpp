// The choice between an operation's reference kernel and a fast one.
#include <algorithm>

#include "engine/fast_kernel.h"
#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

void mark_minor_convolutions(Program& program) {
  constexpr double minor_share = 0.02;
  const auto multiplications = [&](const Operation& operation) {
    const Call call(program, operation);
    if (!operation.is("Conv") || operation.fast == nullptr) {
      return 0.0;
    }
    const int64_t depth = element_count(call.shape(1)) / call.shape(1)[0];
    return static_cast<double>(element_count(call.output().type.shape)) *
           static_cast<double>(depth);
  };
  double total = 0;
  for (const Operation& operation : program.operations) {
    total += multiplications(operation);
  }
  for (Operation& operation : program.operations) {
    operation.is_minor = operation.is("Conv") && multiplications(operation) < minor_share * total;
  }
}

}  // namespace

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
    if (operation.fast == nullptr && !operation.is_view() &&
        call.output().type.dtype == DType::float32 && !has_empty_operand(operation) &&
        std::ranges::none_of(operation.outputs, is_empty)) {
      operation.fast = find_fast_kernel(call);
    }
  }
  mark_minor_convolutions(program);
}

void mark_rectified(Program& program) {
  for (const Operation& operation : program.operations) {
    const Operation& last = operation.stages.empty() ? operation : operation.stages.back();
    const Activation& activation = last.fused.activation;
    program.values[operation.outputs[0]].is_rectified =
        last.is("Relu") || (activation.kind == Activation::Kind::clamp && activation.lowest == 0);
  }
}

}  // namespace runoff::engine
