// Windows that slide over each channel separately: pooling and depthwise convolution.
#include "engine/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

enum class Reduction { maximum, average, weighted_sum };

// Neighbouring output pixels from `column` on, and the taps that lie within the image for them all.
struct Patch {
  ops::Range rows;
  ops::Range columns;
  int64_t column;
};

// Keeps NaN from either side.
HWY_INLINE Vector higher(Vector best, Vector value) {
  return hn::IfThenElse(hn::Or(hn::Gt(value, best), hn::IsNaN(value)), value, best);
}

template <Reduction reduction>
HWY_INLINE Vector include(Vector result, Vector value, const float* weights) {
  if constexpr (reduction == Reduction::maximum) {
    return higher(result, value);
  } else if constexpr (reduction == Reduction::average) {
    return hn::Add(result, value);
  } else {
    return hn::MulAdd(value, load(weights), result);
  }
}

template <Reduction reduction>
HWY_INLINE void finish(const WindowRow& window, Vector result, int64_t column, int64_t channel,
                       int64_t count) {
  const Epilogue& epilogue = window.epilogue;
  if constexpr (reduction == Reduction::average) {
    const double taps = window.height.count_taps(window.row, window.counts_padding) *
                        window.width.count_taps(column, window.counts_padding);
    result = hn::Div(result, splat(static_cast<float>(taps)));
  } else if constexpr (reduction == Reduction::weighted_sum) {
    result = hn::Add(result, load(epilogue.bias + channel));
    if (epilogue.residual != nullptr) {
      const float* residual = epilogue.residual + column * epilogue.residual_stride;
      result = hn::Add(result, load(residual + channel, count));
    }
    result = clamp(result, clamp_of(epilogue.activation));
  }
  store(result, epilogue.output + column * epilogue.output_stride + channel, count);
}

// `Vectors` vectors of channels from `channel` on. Only a single vector may be partial.
template <Reduction reduction, int64_t Pixels, int64_t Vectors>
HWY_INLINE void reduce_block(const WindowRow& window, const Patch& patch, int64_t channel) {
  constexpr float start =
      reduction == Reduction::maximum ? -std::numeric_limits<float>::infinity() : 0;
  constexpr int64_t size = Pixels * Vectors;
  const int64_t count = Vectors == 1 ? window.channels - channel : lanes;
  const int64_t weight_stride = round_up(window.channels, lanes);
  const int64_t pixel_step = window.width.stride * window.stride;
  Vector results[size];
  // An average adds up in blocks, which keeps the rounding of a large window small.
  Vector totals[size];
  int64_t left_in_block = window.block_taps;
  RUNOFF_UNROLL
  for (int64_t index = 0; index < size; ++index) {
    results[index] = splat(start);
    totals[index] = splat(0);
  }
  for (int64_t row = patch.rows.first; row < patch.rows.last; ++row) {
    const int64_t line = window.height.source(window.row, row) * window.width.input;
    for (int64_t column = patch.columns.first; column < patch.columns.last; ++column) {
      const int64_t pixel = line + window.width.source(patch.column, column);
      const float* source = window.image + pixel * window.stride + channel;
      const int64_t weight = (row * window.width.kernel + column) * weight_stride + channel;
      RUNOFF_UNROLL
      for (int64_t index = 0; index < size; ++index) {
        const int64_t offset = index % Vectors * lanes;
        const Vector value = load(source + index / Vectors * pixel_step + offset, count);
        const float* weights =
            reduction == Reduction::weighted_sum ? window.weights + weight + offset : nullptr;
        results[index] = include<reduction>(results[index], value, weights);
      }
      if (reduction == Reduction::average && --left_in_block == 0) {
        left_in_block = window.block_taps;
        RUNOFF_UNROLL
        for (int64_t index = 0; index < size; ++index) {
          totals[index] = hn::Add(totals[index], results[index]);
          results[index] = splat(0);
        }
      }
    }
  }
  RUNOFF_UNROLL
  for (int64_t index = 0; index < size; ++index) {
    const Vector result =
        reduction == Reduction::average ? hn::Add(totals[index], results[index]) : results[index];
    finish<reduction>(window, result, patch.column + index / Vectors,
                      channel + index % Vectors * lanes, count);
  }
}

template <Reduction reduction, int64_t Pixels, int64_t Vectors>
HWY_INLINE void reduce_pixels(const WindowRow& window, const Patch& patch) {
  int64_t channel = 0;
  for (; channel + Vectors * lanes <= window.channels; channel += Vectors * lanes) {
    reduce_block<reduction, Pixels, Vectors>(window, patch, channel);
  }
  for (; channel < window.channels; channel += lanes) {
    reduce_block<reduction, Pixels, 1>(window, patch, channel);
  }
}

// Several results at once cover each other's latency. Several pixels also share their weights.
template <Reduction reduction>
void reduce_row(const WindowRow& shared) {
  // A copy, which the compiler knows that no store changes.
  const WindowRow window = shared;
  constexpr int64_t together = 4;
  const ops::WindowAxis& width = window.width;
  const ops::Range rows = window.height.taps(window.row);
  for (int64_t column = 0; column < width.output;) {
    const int64_t last = column + together - 1;
    if (reduction == Reduction::weighted_sum && last < width.output &&
        width.source(column, 0) >= 0 && width.source(last, width.kernel - 1) < width.input) {
      reduce_pixels<reduction, together, 2>(window, {rows, {0, width.kernel}, column});
      column += together;
    } else {
      reduce_pixels<reduction, 1, together>(window, {rows, width.taps(column), column});
      ++column;
    }
  }
  finish_activation(window.epilogue, 0, width.output, window.channels);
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
