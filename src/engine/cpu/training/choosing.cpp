// The passes that hand out the kernels of training.
#include <algorithm>
#include <utility>

#include "engine/cpu/training/kernels.h"
#include "engine/gradients/operators.h"
#include "engine/ops/ops.h"
#include "engine/passes/passes.h"

namespace runoff::engine::cpu {
namespace {

const FastKernel* training_kernel(const Call& call) {
  static const std::vector<std::pair<std::string_view, const FastKernel*>> entries{
      {"ActivationGradient", &gating},  {"BatchGradient", &batch_normalization_gradient},
      {"Conv", &propagation},           {"ConvTranspose", &propagation},
      {"FilterGradient", &correlation}, {"Gemm", &correlation},
      {"Gemm", &propagation},           {"NormalizeBatch", &batch_normalization},
      {"PoolGradient", &unpooling},     {"ReduceSum", &channel_sums},
      {"SquaredNorm", &gradient_norm},  {"Update", &updating}};
  for (const auto& [op_type, kernel] : entries) {
    if (call.operation().is(op_type) && kernel->accepts(call)) {
      return kernel;
    }
  }
  return nullptr;
}

void set_input(Operation& operation, size_t slot, ValueId id) {
  operation.inputs.resize(std::max(operation.inputs.size(), slot + 1), no_value);
  operation.inputs[slot] = id;
}

// The producer's result is the reader's operand in `slot`, and nothing else uses it.
bool absorb(Operation& producer, const Call& reader, size_t slot) {
  const bool propagates = producer.fast == &propagation;
  if ((!propagates && producer.fast != &batch_normalization) ||
      producer.fused.activation.kind != Activation::Kind::none ||
      (propagates && producer.input(gate_slot) != no_value) ||
      reader.output().type != reader.type(slot)) {
    return false;
  }
  const Operation& operation = reader.operation();
  if (operation.is("Add") && producer.input(residual_slot) == no_value &&
      reader.type(1 - slot) == reader.type(slot)) {
    set_input(producer, residual_slot, reader.id(1 - slot));
    return true;
  }
  if (slot == 0 && propagates && operation.fast == &gating) {
    set_input(producer, gate_slot, reader.id(1));
    producer.details = gradients::rule_of<Activation>(reader);
    return true;
  }
  const std::optional<Activation> activation = ops::activation_of(reader);
  if (slot == 0 && activation && (propagates || !activation->takes_own_pass())) {
    producer.fused.activation = *activation;
    return true;
  }
  return false;
}

}  // namespace

void choose_training_kernels(Program& program) {
  const auto is_empty = [&](ValueId id) {
    return id != no_value && element_count(program.values[id].type.shape) == 0;
  };
  for (Operation& operation : program.operations) {
    const Call call(program, operation);
    if (!operation.is_view() && (operation.fast == nullptr || operation.is("ReduceSum")) &&
        call.output().type.dtype == DType::float32 &&
        std::ranges::none_of(operation.inputs, is_empty)) {
      const FastKernel* kernel = training_kernel(call);
      operation.fast = kernel == nullptr ? operation.fast : kernel;
    }
  }
}

void fuse_training_kernels(Program& program) {
  const std::vector<int64_t> uses = program.count_uses();
  std::vector<Operation*> producers(program.values.size());
  for (Operation& reader : program.operations) {
    for (size_t slot = 0; slot < reader.inputs.size() && reader.outputs.size() == 1; ++slot) {
      const ValueId input = reader.inputs[slot];
      Operation* producer = input == no_value ? nullptr : producers[input];
      if (producer != nullptr && uses[input] == 1 && absorb(*producer, {program, reader}, slot)) {
        producer->outputs[0] = reader.outputs[0];
        reader = std::exchange(*producer, {});
        break;
      }
    }
    producers[reader.outputs[0]] = &reader;
  }
  std::erase_if(program.operations,
                [](const Operation& operation) { return operation.outputs.empty(); });
}

void keep_layouts_of_updates(Program& program) {
  static const FastKernel plain{.layouts = updating.layouts,
                                .prepare = [](const Call& call, const Target&) -> Routine {
                                  return {call.operation().kernel, "reference"};
                                }};
  for (Operation& operation : program.operations) {
    if (operation.is("Update") && operation.fast == nullptr) {
      operation.fast = &plain;
    }
  }
}

}  // namespace runoff::engine::cpu
