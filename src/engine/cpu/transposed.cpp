// ConvTranspose. With a stride of s, every s-th output position meets the same taps. Each such
// phase is a plain convolution, whose result is then copied to its places.
#include "base/strided.h"

#include "engine/cpu/convolution.h"
#include "engine/cpu/copy.h"
#include "engine/cpu/kernels.h"
#include "engine/weight_cache.h"

namespace runoff::engine::cpu {
namespace {

bool accepts(const Call& call) {
  const ops::Window window = ops::transposed_window(call);
  // Every phase must have a tap, and the phases must be few.
  const auto suits = [](const ops::WindowAxis& axis) {
    constexpr int64_t most_phases = 32;
    return axis.dilation == 1 && axis.stride <= std::min(axis.kernel, most_phases);
  };
  return call.shape(0).size() <= 4 && call.input(1).constant &&
         (!call.has(2) || call.input(2).constant) && suits(window.height) && suits(window.width);
}

Layouts layouts(const Call& /*call*/) {
  return {{Layout::channels_last}, Layout::channels_last};
}

// One phase along one axis.
struct Phase {
  // Of its convolution, whose first `skipped` outputs are not wanted.
  ops::WindowAxis window;
  int64_t skipped;
  // The output positions that it fills: `count` of them, a stride apart.
  int64_t first;
  int64_t count;
  // The model's tap under the convolution's first. The others come a stride earlier each.
  int64_t last_tap;
};

Phase phase_of(const ops::WindowAxis& axis, int64_t first) {
  const int64_t first_tap = (first + axis.pad_before) % axis.stride;
  const int64_t taps = divide_up(axis.kernel - first_tap, axis.stride);
  const int64_t count = divide_up(axis.input - first, axis.stride);
  const int64_t first_source = (first + axis.pad_before) / axis.stride - (taps - 1);
  ops::WindowAxis window{
      .input = axis.output,
      .kernel = taps,
      .pad_before = std::max<int64_t>(-first_source, 0),
      .pad_after = std::max<int64_t>(first_source + count + taps - 1 - axis.output, 0)};
  window.output = window.pad_before + window.input + window.pad_after - (taps - 1);
  return {window, std::max<int64_t>(first_source, 0), first, count,
          first_tap + (taps - 1) * axis.stride};
}

// A phase's weights as a Conv would have them. They are gathered anew whenever they are packed.
StoredTensor phase_weights(const Call& call, const Phase& row, const Phase& column) {
  const ops::Window window = ops::transposed_window(call);
  const int64_t groups = call.integer("group", 1);
  const int64_t channels = call.shape(1)[0] / groups;
  const int64_t filters = call.shape(1)[1];
  const int64_t taps = window.kernel_size();
  const TensorType type{DType::float32,
                        {groups, filters, channels, row.window.kernel, column.window.kernel}};
  const StridedWalk<1> walk(
      type.shape, {Shape{channels * filters * taps, taps, filters * taps,
                         -window.height.stride * window.width.kernel, -window.width.stride}});
  const int64_t first = row.last_tap * window.width.kernel + column.last_tap;
  return {type, [type, walk, first, source = call.input(1).constant] {
            Tensor weights(type.dtype, type.shape);
            gather_strided(walk, sizeof(float), source->load().data<float>() + first,
                           weights.data());
            return weights;
          }};
}

struct PhaseStep {
  Kernel convolve;
  Copy place;
};

Convolution describe(const Call& call, const Phase& row, const Phase& column,
                     const Target& target) {
  const int64_t groups = call.integer("group", 1);
  const int64_t channels = call.shape(1)[0] / groups;
  const int64_t taps = row.window.kernel * column.window.kernel;
  const ops::Window window = ops::transposed_window(call);
  Shape form{groups, window.height.stride, window.width.stride, row.last_tap, column.last_tap};
  std::ranges::copy(call.shape(1), std::back_inserter(form));
  const Constant weights =
      target.weights.derived(call.input(1).constant, form, phase_weights(call, row, column));
  Convolution problem{.height = row.window,
                      .width = column.window,
                      .batch = call.shape(0)[0],
                      .groups = groups,
                      .channels = channels,
                      .filters = call.shape(1)[1],
                      .input_stride = call.input(0).pixel_stride(),
                      .output_stride = call.output().type.shape[1],
                      .weights = {weights, channels * taps, taps}};
  problem.apply(call.operation().fused, 1,
                call.has(2) ? call.input(2).load().to_vector<float>() : std::vector<float>());
  return problem;
}

// From the result of a phase's convolution to the output.
Copy placement(const Call& call, const Phase& row, const Phase& column, const Simd& simd) {
  const ops::Window window = ops::transposed_window(call);
  const int64_t batch = call.shape(0)[0];
  const int64_t filters = call.output().type.shape[1];
  const Shape dense = strides_of({batch, row.window.output, column.window.output, filters});
  const int64_t pixel = call.output().pixel_stride();
  const int64_t line = window.width.input * pixel;
  return {
      {batch, row.count, column.count, filters},
      {dense, row.skipped * dense[1] + column.skipped * dense[2]},
      {{window.height.input * line, window.height.stride * line, window.width.stride * pixel, 1},
       row.first * line + column.first * pixel},
      simd};
}

Routine prepare(const Call& call, const Target& target) {
  const ops::Window window = ops::transposed_window(call);
  const auto& [depth, height, width] = window;
  Routine routine{.method = "transposed"};
  Scratch& scratch = routine.scratch;
  std::vector<PhaseStep> steps;
  size_t result_bytes = 0;
  for (int64_t y = 0; y < std::min(height.stride, height.input); ++y) {
    for (int64_t x = 0; x < std::min(width.stride, width.input); ++x) {
      const Phase row = phase_of(height, y);
      const Phase column = phase_of(width, x);
      const Convolution problem = describe(call, row, column, target);
      const Routine part = prepare_convolution(problem, target);
      steps.push_back({part.kernel, placement(call, row, column, target.simd)});
      const int64_t floats = element_count({problem.pixels(), problem.output_stride});
      result_bytes = std::max(result_bytes, round_up(floats * sizeof(float), tensor_alignment));
      scratch.shared_bytes = std::max(scratch.shared_bytes, part.scratch.shared_bytes);
      scratch.thread_bytes = std::max(scratch.thread_bytes, part.scratch.thread_bytes);
      routine.flops += part.flops;
      routine.packed_bytes += part.packed_bytes;
    }
  }
  // The shared scratch holds a phase's result, and then what its convolution needs.
  scratch.shared_bytes += result_bytes;
  routine.kernel = [steps, result_bytes](const Buffers& buffers) {
    Buffers inner = buffers;
    inner.outputs = std::span(&buffers.shared_memory, 1);
    inner.shared_memory += result_bytes;
    for (const PhaseStep& step : steps) {
      step.convolve(inner);
      step.place(buffers.shared_scratch(), buffers.output<float>(), *buffers.pool);
    }
  };
  return routine;
}

}  // namespace

const FastKernel transposed_convolution{accepts, layouts, prepare, 1};

}  // namespace runoff::engine::cpu
