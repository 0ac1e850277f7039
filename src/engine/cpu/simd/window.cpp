// Windows that slide over each channel separately: pooling and depthwise convolution.
#include "engine/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

enum class Reduction { maximum, average, weighted_sum };

// The taps of one output pixel's window that lie within the image.
struct Patch {
  ops::Range rows;
  ops::Range columns;
  int64_t column;
};

// Keeps NaN from either side.
HWY_INLINE Vector higher(Vector best, Vector value) {
  return hn::IfThenElse(hn::Or(hn::Gt(value, best), hn::IsNaN(value)), value, best);
}

// `Vectors` vectors of channels from `channel` on. Only a single vector may be partial.
template <Reduction reduction, int64_t Vectors>
HWY_INLINE void reduce_channels(const WindowRow& window, const Patch& patch, int64_t channel) {
  constexpr float start =
      reduction == Reduction::maximum ? -std::numeric_limits<float>::infinity() : 0;
  const int64_t count = Vectors == 1 ? window.channels - channel : lanes;
  const int64_t weight_stride = round_up(window.channels, lanes);
  Vector results[Vectors];
  // An average adds up row by row, which keeps the rounding of a large window small.
  Vector totals[Vectors];
  RUNOFF_UNROLL
  for (int64_t index = 0; index < Vectors; ++index) {
    results[index] = splat(start);
    totals[index] = splat(0);
  }
  for (int64_t row = patch.rows.first; row < patch.rows.last; ++row) {
    const int64_t line = window.height.source(window.row, row) * window.width.input;
    for (int64_t column = patch.columns.first; column < patch.columns.last; ++column) {
      const int64_t pixel = line + window.width.source(patch.column, column);
      const float* source = window.image + pixel * window.stride + channel;
      RUNOFF_UNROLL
      for (int64_t index = 0; index < Vectors; ++index) {
        const Vector value = load(source + index * lanes, count);
        if constexpr (reduction == Reduction::maximum) {
          results[index] = higher(results[index], value);
        } else if constexpr (reduction == Reduction::average) {
          results[index] = hn::Add(results[index], value);
        } else {
          const int64_t tap = row * window.width.kernel + column;
          const Vector weight =
              load(window.weights + tap * weight_stride + channel + index * lanes);
          results[index] = hn::MulAdd(value, weight, results[index]);
        }
      }
    }
    if constexpr (reduction == Reduction::average) {
      RUNOFF_UNROLL
      for (int64_t index = 0; index < Vectors; ++index) {
        totals[index] = hn::Add(totals[index], results[index]);
        results[index] = splat(0);
      }
    }
  }

  const Epilogue epilogue = window.epilogue.from(patch.column, channel);
  RUNOFF_UNROLL
  for (int64_t index = 0; index < Vectors; ++index) {
    Vector result = results[index];
    if constexpr (reduction == Reduction::average) {
      const double taps = window.height.count_taps(window.row, window.counts_padding) *
                          window.width.count_taps(patch.column, window.counts_padding);
      result = hn::Div(totals[index], splat(static_cast<float>(taps)));
    } else if constexpr (reduction == Reduction::weighted_sum) {
      result = hn::Add(result, load(epilogue.bias + index * lanes));
      if (epilogue.residual != nullptr) {
        result = hn::Add(result, load(epilogue.residual + index * lanes, count));
      }
      result = clamp(result, clamp_of(epilogue.activation));
    }
    store(result, epilogue.output + index * lanes, count);
  }
}

// By value, so that the compiler knows that no store changes it.
template <Reduction reduction>
void reduce_row(const WindowRow window) {  // NOLINT(performance-unnecessary-value-param)
  // Independent chains, to cover the latency of each.
  constexpr int64_t together = 4;
  const ops::Range rows = window.height.taps(window.row);
  for (int64_t column = 0; column < window.width.output; ++column) {
    const Patch patch{rows, window.width.taps(column), column};
    int64_t channel = 0;
    for (; channel + together * lanes <= window.channels; channel += together * lanes) {
      reduce_channels<reduction, together>(window, patch, channel);
    }
    for (; channel < window.channels; channel += lanes) {
      reduce_channels<reduction, 1>(window, patch, channel);
    }
  }
  finish_activation(window.epilogue, 0, window.width.output, window.channels);
}

}  // namespace

void max_pool(const WindowRow& window) {
  reduce_row<Reduction::maximum>(window);
}

void average_pool(const WindowRow& window) {
  reduce_row<Reduction::average>(window);
}

void depthwise(const WindowRow& window) {
  reduce_row<Reduction::weighted_sum>(window);
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
