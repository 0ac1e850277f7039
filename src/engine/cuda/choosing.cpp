// The passes for a GPU, and the choice of a routine for each operation.
#include <algorithm>
#include <utility>

#include "engine/cuda/routines.h"
#include "engine/cuda/script.h"
#include "engine/passes/passes.h"
#include "engine/thread_pool.h"

namespace runoff::engine::cuda {
namespace {

Writer* writer_for(const Operation& operation) {
  static const std::map<std::string_view, Writer*> writers{{"AddRows", add_rows},
                                                           {"Advance", advance},
                                                           {"Augment", augment},
                                                           {"AveragePool", pool},
                                                           {"BatchGradient", batch_gradient},
                                                           {"Concat", join},
                                                           {"Conv", convolve},
                                                           {"ConvTranspose", convolve_transposed},
                                                           {"DrawBatch", draw_batch},
                                                           {"DropMask", drop_mask},
                                                           {"Expand", select},
                                                           {"FilterGradient", correlate},
                                                           {"Gather", gather},
                                                           {"GatherND", gather},
                                                           {"Gemm", multiply},
                                                           {"GlobalAveragePool", reduce},
                                                           {"GlobalMaxPool", reduce},
                                                           {"LogSoftmax", soften},
                                                           {"Loss", loss},
                                                           {"MaskedSoftmax", soften},
                                                           {"MatMul", multiply},
                                                           {"MaxPool", pool},
                                                           {"Normalize", normalize},
                                                           {"NormalizeBatch", normalize_batch},
                                                           {"Pad", pad},
                                                           {"PoolGradient", unpool},
                                                           {"ReduceMax", reduce},
                                                           {"ReduceMean", reduce},
                                                           {"ReduceMin", reduce},
                                                           {"ReduceSum", reduce},
                                                           {"Resize", resize},
                                                           {"Slice", select},
                                                           {"Softmax", soften},
                                                           {"Split", join},
                                                           {"SquaredNorm", squared_norm},
                                                           {"Transpose", select},
                                                           {"Update", update},
                                                           {"Upsample", resize}};
  // The only operation that the passes here make from several is a batched product.
  if (operation.definition == nullptr) {
    return multiply;
  }
  const auto found = writers.find(operation.definition->name);
  return found == writers.end() ? map : found->second;
}

// The CPU's fast kernel, unless that wants another layout.
Routine host_routine(const Call& call, const Target& target) {
  const Operation& operation = call.operation();
  if (operation.fast != nullptr && !operation.fast->fused_axis) {
    const Layouts wanted = operation.fast->layouts(call);
    if (wanted.output == Layout::standard &&
        std::ranges::count(wanted.inputs, Layout::channels_last) == 0) {
      return operation.fast->prepare(call, target);
    }
  }
  return {operation.kernel, "reference", {operation.scratch_bytes}};
}

// Fetches the operands, waits, computes and sends the results. Constants are at hand.
Routine through_host(const Call& call, const Target& target) {
  struct Operand {
    std::optional<Tensor> constant;
    size_t offset;
    size_t bytes;
  };
  const Routine routine = host_routine(call, target);
  size_t total = 0;
  const auto reserve = [&](size_t bytes) {
    return Operand{{}, std::exchange(total, total + round_up(bytes, tensor_alignment)), bytes};
  };
  std::vector<std::optional<Operand>> inputs(call.input_count());
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (call.has(slot)) {
      inputs[slot] = call.input(slot).constant ? Operand{call.input(slot).load()}
                                               : reserve(call.type(slot).byte_size());
    }
  }
  std::vector<Operand> outputs(call.output_count());
  for (size_t slot = 0; slot < outputs.size(); ++slot) {
    outputs[slot] = reserve(call.output(slot).type.byte_size());
  }
  const size_t shared = reserve(routine.scratch.shared_bytes).offset;
  const size_t thread_bytes = round_up(routine.scratch.thread_bytes, tensor_alignment);
  const size_t threads = reserve(thread_bytes * target.pool.threads()).offset;
  const Kernel kernel = [=](const Buffers& device) {
    Queue& queue = *device.queue;
    std::byte* memory = queue.host_memory(total);
    std::vector<const std::byte*> sources(inputs.size());
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      if (const std::optional<Operand>& input = inputs[slot]) {
        sources[slot] = input->constant ? input->constant->data() : memory + input->offset;
        queue.download(device.inputs[slot], {memory + input->offset, input->bytes});
      }
    }
    queue.wait();
    std::vector<std::byte*> targets(outputs.size());
    std::ranges::transform(outputs, targets.begin(),
                           [&](const Operand& each) { return memory + each.offset; });
    routine.kernel(
        {sources, targets, device.pool, memory + shared, memory + threads, thread_bytes});
    for (size_t slot = 0; slot < outputs.size(); ++slot) {
      queue.upload({targets[slot], outputs[slot].bytes}, device.outputs[slot]);
    }
  };
  return {kernel, "cpu " + routine.method, {}, routine.flops};
}

Routine prepare_on_gpu(const Call& moved, const Target& target) {
  const Call call = moved.of(std::any_cast<const Operation&>(moved.operation().details));
  const Operation& operation = call.operation();
  Writer* const writer = writer_for(operation);
  bool has_empty_operand = false;
  for (size_t slot = 0; slot < call.input_count() + call.output_count(); ++slot) {
    const bool is_input = slot < call.input_count();
    if (is_input && !call.has(slot)) {
      continue;
    }
    const Value& value = is_input ? call.input(slot) : call.output(slot - call.input_count());
    const int64_t count = element_count(value.type.shape);
    if (count > INT32_MAX && !(writer == gather && slot == 0)) {
      throw UnsupportedError("on a GPU, a tensor has at most {} elements; use a smaller batch",
                             INT32_MAX);
    }
    has_empty_operand = has_empty_operand || count == 0;
  }
  // Those that have a fast kernel or join parts know what to do with one.
  Routine routine = has_empty_operand && operation.fast == nullptr && writer != join
                        ? Routine()
                        : writer(call, static_cast<Gpu&>(*target.device));
  routine.is_on_device = true;
  return routine.kernel ? routine : through_host(call, target);
}

const FastKernel on_gpu{.prepare = prepare_on_gpu};

}  // namespace

void move_to_gpu(Program& program) {
  for (Operation& operation : program.operations) {
    if (!operation.is_view()) {
      operation.details = Operation(operation);
      operation.fast = &on_gpu;
    }
  }
}

Plan Gpu::plan(Program program, const Target& target) {
  const Context::Scope scope(*context_);
  simplify(program);
  recognize_gelu(program);
  recognize_normalization(program);
  batch_products(program);
  choose_fast_kernels(program);
  fuse(program);
  move_to_gpu(program);
  Plan made = make_plan(program, target);
  made.arena_bytes = input_offsets(made).back();
  return made;
}

Axes merged(const Axes& axes) {
  Axes few;
  for (const Axis& axis : axes) {
    const auto runs_on = [&](int64_t outer, int64_t inner) { return outer == inner * axis.size; };
    if (axis.size > 1 && !few.empty() &&
        std::ranges::equal(few.back().strides, axis.strides, runs_on)) {
      few.back() = {few.back().size * axis.size, axis.strides};
    } else if (axis.size > 1) {
      few.push_back(axis);
    }
  }
  return few;
}

Axes axes_of(const Shape& shape, const std::vector<Shape>& strides) {
  Axes axes(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    axes[axis].size = shape[axis];
    for (size_t way = 0; way < strides.size(); ++way) {
      axes[axis].strides.at(way) = strides[way][axis];
    }
  }
  return axes;
}

Routine in_turn(std::vector<Routine> routines, std::string method) {
  Routine all{.method = std::move(method)};
  for (const Routine& routine : routines) {
    if (!routine.kernel) {
      return {};
    }
    all.scratch.shared_bytes = std::max(all.scratch.shared_bytes, routine.scratch.shared_bytes);
    all.flops += routine.flops;
  }
  all.kernel = [routines = std::move(routines)](const Buffers& buffers) {
    for (const Routine& routine : routines) {
      routine.kernel(buffers);
    }
  };
  return all;
}

}  // namespace runoff::engine::cuda
