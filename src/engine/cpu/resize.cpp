// Resize of the height and width of channels-last images.
#include "engine/ops/resize.h"

#include "engine/cpu/kernels.h"
#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"

namespace runoff::engine::cpu {
namespace {

bool accepts(const Call& call) {
  // Bounds the table of columns.
  constexpr int64_t widest = int64_t{1} << 20U;
  const std::vector<ops::ResizeAxis> axes = ops::resize_axes(call);
  return (axes.size() == 3 || axes.size() == 4) && axes[0].is_unchanged() &&
         axes[1].is_unchanged() && axes.back().output <= widest;
}

Layouts layouts(const Call& /*call*/) {
  return {{Layout::channels_last}, Layout::channels_last};
}

Routine resizing(const Call& call, const ops::ResizeAxis& height, const ops::ResizeAxis& width,
                 const Target& target) {
  std::vector<ops::Sample> columns(width.output);
  for (int64_t column = 0; column < width.output; ++column) {
    columns[column] = width.sample(column);
  }
  const ResizedRow geometry{.stride = call.input(0).pixel_stride(),
                            .channels = call.shape(0)[1],
                            .output_stride = call.output().pixel_stride()};
  const int64_t line_floats = width.input * geometry.stride;
  const int64_t rows = call.shape(0)[0] * height.output;
  const double cycles = copy_cycles * static_cast<double>(element_count(call.output().type.shape));
  const Kernel kernel = [=, &simd = target.simd](const Buffers& buffers) {
    for_ranges(*buffers.pool, rows, cycles, [&](Range range) {
      ResizedRow row = geometry;
      row.columns = columns;
      for (int64_t index = range.first; index < range.last; ++index) {
        const float* image =
            buffers.input<float>(0) + index / height.output * height.input * line_floats;
        const ops::Sample sample = height.sample(index % height.output);
        row.upper = image + sample.low * line_floats;
        row.lower = image + sample.high * line_floats;
        row.weight = sample.weight;
        row.output = buffers.output<float>() + index * std::ssize(columns) * row.output_stride;
        simd.resize_row(row);
      }
    });
  };
  return {kernel, "resize"};
}

Routine prepare(const Call& call, const Target& target) {
  const std::vector<ops::ResizeAxis> axes = ops::resize_axes(call);
  return resizing(call, axes.size() == 4 ? axes[2] : ops::ResizeAxis(), axes.back(), target);
}

Routine prepare_doubling(const Call& call, const Target& target) {
  const auto doubled = [](int64_t size) { return ops::ResizeAxis{size, 2 * size, 2}; };
  return resizing(call, doubled(call.shape(0)[2]), doubled(call.shape(0)[3]), target);
}

}  // namespace

const FastKernel resize{accepts, layouts, prepare};
// Only a pass makes such operations, which repeat each pixel twice along both axes.
const FastKernel doubling{.layouts = layouts, .prepare = prepare_doubling};

}  // namespace runoff::engine::cpu
