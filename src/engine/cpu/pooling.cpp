// MaxPool, AveragePool, and the mean or maximum over a whole image, on channels-last data.
#include <cmath>

#include "engine/cpu/kernels.h"
#include "engine/cpu/sliding.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cpu {
namespace {

bool accepts(const Call& call) {
  const size_t rank = call.shape(0).size();
  if ((rank != 3 && rank != 4) || call.output_count() > 1) {
    return false;
  }
  std::vector<bool> spatial(rank, true);
  spatial[0] = spatial[1] = false;
  const bool names_axes = call.operation().is("ReduceMax") || call.operation().is("ReduceMean");
  return !names_axes || ops::reduced_axes(call) == spatial;
}

Layouts layouts(const Call& /*call*/) {
  return {{Layout::channels_last}, Layout::channels_last};
}

ops::Window window_of(const Call& call) {
  if (call.operation().is("MaxPool") || call.operation().is("AveragePool")) {
    return ops::pooling_window(call);
  }
  const Shape& shape = call.shape(0);
  const int64_t height = shape.size() == 4 ? shape[2] : 1;
  return {.height = {.input = height, .kernel = height},
          .width = {.input = shape.back(), .kernel = shape.back()}};
}

Routine prepare(const Call& call, const Target& target) {
  const ops::Window window = window_of(call);
  constexpr int64_t least_block_taps = 64;
  const auto root = static_cast<int64_t>(std::sqrt(window.kernel_size()));
  const WindowRow geometry{
      .stride = call.input(0).pixel_stride(),
      .channels = call.shape(0)[1],
      .height = window.height,
      .width = window.width,
      .counts_padding = call.operation().is("AveragePool") && call.flag("count_include_pad"),
      .block_taps = std::max(least_block_taps, root),
      .epilogue = {.output_stride = call.output().pixel_stride()}};
  const Simd& simd = target.simd;
  const Operation& operation = call.operation();
  const bool takes_maximum =
      operation.is("MaxPool") || operation.is("GlobalMaxPool") || operation.is("ReduceMax");
  const auto reduce_row = takes_maximum ? simd.max_pool : simd.average_pool;
  const Kernel kernel = [=, batch = call.shape(0)[0], lanes = simd.lanes](const Buffers& buffers) {
    WindowRow first = geometry;
    first.image = buffers.input<float>(0);
    first.epilogue.output = buffers.output<float>();
    slide(reduce_row, first, batch, lanes, *buffers.pool);
  };
  return {kernel, "pooling"};
}

}  // namespace

const FastKernel pooling{accepts, layouts, prepare};

}  // namespace runoff::engine::cpu
