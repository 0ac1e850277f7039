// One filter of a dense convolution, with vectors along the channels.
#include "engine/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

// So many neighbouring pixels share each load of weights, and their sums cover the FMA's latency.
constexpr int64_t together = 8;

// For pixels from `first` on whose windows all have these taps within the image.
template <int64_t Pixels>
HWY_INLINE void sum_windows(const WindowRow& window, ops::Range rows, ops::Range columns,
                            int64_t first) {
  const ops::WindowAxis& width = window.width;
  const int64_t step = width.stride * window.stride;
  Vector sums[Pixels];
  RUNOFF_UNROLL
  for (Vector& sum : sums) {
    sum = splat(0);
  }
  for (int64_t row = rows.first; row < rows.last; ++row) {
    const int64_t line = window.height.source(window.row, row) * width.input;
    for (int64_t column = columns.first; column < columns.last; ++column) {
      const float* source = window.image + (line + width.source(first, column)) * window.stride;
      const float* weights = window.weights + (row * width.kernel + column) * window.channels;
      for (int64_t channel = 0; channel < window.channels; channel += lanes) {
        const Vector factors = load(weights + channel);
        RUNOFF_UNROLL
        for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
          sums[pixel] = hn::MulAdd(load(source + pixel * step + channel), factors, sums[pixel]);
        }
      }
    }
  }
  const float bias = *window.epilogue.bias;
  RUNOFF_UNROLL
  for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
    window.epilogue.output[(first + pixel) * window.epilogue.output_stride] =
        hn::GetLane(hn::SumOfLanes(Floats(), sums[pixel])) + bias;
  }
}

}  // namespace

void convolve_dots(const WindowRow& window) {
  const ops::WindowAxis& width = window.width;
  const ops::Range rows = window.height.taps(window.row);
  for (int64_t first = 0; first < width.output;) {
    const int64_t last = first + together - 1;
    if (last < width.output && width.source(first, 0) >= 0 &&
        width.source(last, width.kernel - 1) < width.input) {
      sum_windows<together>(window, rows, {0, width.kernel}, first);
      first += together;
    } else {
      sum_windows<1>(window, rows, width.taps(first), first);
      ++first;
    }
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
