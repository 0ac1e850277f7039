// Convolution in groups that are narrower than a vector, down to depthwise.
//
// A lane multiplies only its own input channel, so the inner loop has no shuffle. For groups of n
// channels the sums take n turns, and move on by one lane of their group before each: every sum
// meets every channel of its group, and ends where it began.
#include "engine/cpu/simd/registers.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

// The input pixels under the windows of some neighbouring output pixels.
struct Span {
  // The offset of its first pixel in a line, which is negative if that is padding.
  int64_t start;
  int64_t stride;
  // Those that are not padding.
  ops::Range inside;
};

template <int Taps, int Step, int Pixels>
struct Block {
  static constexpr int length = (Pixels - 1) * Step + Taps;

  // The pixel at `offset`, which moves on to the next. `index` is a constant once the loops are
  // unrolled, so only the ends are tested.
  static HWY_INLINE Vector fetch(const float* line, const Span& span, int index, int64_t& offset) {
    const bool is_padding = (index < Taps / 2 && index < span.inside.first) ||
                            (index >= length - Taps / 2 && index >= span.inside.last);
    Vector value = HWY_UNLIKELY(is_padding) ? splat(0) : load(line + offset);
    hold(value);
    advance(offset, span.stride);
    return value;
  }

  // One row of the window. Each input is loaded once for all the outputs that need it.
  static HWY_INLINE void add_line(const float* line, const Span& span, const float* weights,
                                  Vector (&sums)[Pixels]) {
    Vector taps[Taps];
    Vector window[Taps];
    int64_t offset = span.start;
    RUNOFF_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      taps[tap] = load(weights + tap * lanes);
    }
    RUNOFF_UNROLL
    for (int pixel = 0; pixel < Pixels; ++pixel) {
      RUNOFF_UNROLL
      for (int tap = 0; tap < Taps; ++tap) {
        const bool seen = pixel > 0 && tap + Step < Taps;
        window[tap] =
            seen ? window[(tap + Step) % Taps] : fetch(line, span, pixel * Step + tap, offset);
        sums[pixel] = hn::MulAdd(window[tap], taps[tap], sums[pixel]);
      }
    }
  }

  static HWY_INLINE void add_depthwise(const float* const* lines, const Span& span,
                                       const float* weights, Vector (&sums)[Pixels]) {
    for (int row = 0; row < Taps; ++row) {
      if (lines[row] != nullptr) {
        add_line(lines[row], span, weights + row * Taps * lanes, sums);
      }
    }
  }

  // The inputs are copied first: pixels a power of two apart would push each other out of L1
  // between the turns.
  static HWY_INLINE void add_groups(const float* const* lines, const Span& span,
                                    const float* weights, int64_t turns, const int32_t* next_lanes,
                                    Vector (&sums)[Pixels]) {
    HWY_ALIGN float patch[Taps][length * lanes];
    for (int row = 0; row < Taps; ++row) {
      int64_t offset = span.start;
      for (int index = 0; index < length; ++index) {
        const Vector value =
            lines[row] == nullptr ? splat(0) : fetch(lines[row], span, index, offset);
        store(value, patch[row] + index * lanes);
      }
    }
    const auto rotation = hn::SetTableIndices(Floats(), next_lanes);
    for (int64_t turn = 0; turn < turns; ++turn) {
      RUNOFF_UNROLL
      for (Vector& sum : sums) {
        sum = hn::TableLookupLanes(sum, rotation);
      }
      RUNOFF_KEEP_LOOP
      for (int row = 0; row < Taps; ++row) {
        add_line(patch[row], {0, lanes, {0, length}}, weights, sums);
        weights += Taps * lanes;
      }
    }
  }

  static HWY_INLINE void finish(const Epilogue& epilogue, const Clamp& bounds,
                                Vector (&sums)[Pixels]) {
    if (epilogue.residual != nullptr) {
      const float* residual = epilogue.residual;
      RUNOFF_UNROLL
      for (Vector& sum : sums) {
        sum = hn::Add(sum, load(residual));
        advance(residual, epilogue.residual_stride);
      }
    }
    float* output = epilogue.output;
    RUNOFF_UNROLL
    for (const Vector& sum : sums) {
      store(clamp(sum, bounds), output);
      advance(output, epilogue.output_stride);
    }
  }
};

// `Pixels` columns of all the rows. Going down, a vector's weights and most inputs stay in L1.
template <int Taps, int Step, int Pixels, bool Grouped>
void convolve_columns(const Strip& shared, int64_t column) {
  using Sums = Block<Taps, Step, Pixels>;
  // A copy, which the compiler knows that no store changes.
  const Strip strip = shared;
  const Clamp bounds = clamp_of(strip.epilogue.activation);
  const int64_t left = strip.width.source(column, 0);
  int32_t next_lanes[lanes];
  for (int64_t lane = 0; lane < lanes && Grouped; ++lane) {
    const int64_t within = strip.group_channels - 1;
    next_lanes[lane] = static_cast<int32_t>((lane & ~within) | ((lane + 1) & within));
  }
  for (int64_t next = 0; next < strip.channels; next += lanes) {
    const int64_t channel = std::min(next, strip.channels - lanes);
    const float* weights = strip.weights + next * strip.group_channels * Taps * Taps;
    const Span span{left * strip.stride + channel, strip.stride, {-left, strip.width.input - left}};
    const Vector bias = load(strip.epilogue.bias + channel);
    for (int64_t row = 0; row < strip.rows; ++row) {
      Vector sums[Pixels];
      RUNOFF_UNROLL
      for (Vector& sum : sums) {
        sum = bias;
      }
      const float* const* lines = strip.lines + row * Step;
      if constexpr (Grouped) {
        Sums::add_groups(lines, span, weights, strip.group_channels, next_lanes, sums);
      } else {
        Sums::add_depthwise(lines, span, weights, sums);
      }
      Sums::finish(strip.epilogue.from(row * strip.width.output + column, channel), bounds, sums);
    }
  }
}

// Eight sums cover the FMA's latency on two ports, and seven divide the widths of most classifiers.
// The last block may overlap the one before.
template <int Taps, int Step, bool Grouped>
void convolve_rows(const Strip& strip) {
  const int64_t width = strip.width.output;
  for (int64_t column = 0; column < width;) {
    const int64_t rest = width - column;
    if (rest % 7 != 0 && rest >= 8) {
      convolve_columns<Taps, Step, 8, Grouped>(strip, column);
      column += 8;
    } else if (rest > Strip::least_width && width >= 7) {
      convolve_columns<Taps, Step, 7, Grouped>(strip, std::min(column, width - 7));
      column += 7;
    } else {
      convolve_columns<Taps, Step, Strip::least_width, Grouped>(
          strip, std::min(column, width - Strip::least_width));
      column += Strip::least_width;
    }
  }
}

template <int Taps, bool Grouped>
void convolve_at_any_step(const Strip& strip) {
  if (strip.width.stride == 1) {
    convolve_rows<Taps, 1, Grouped>(strip);
  } else {
    convolve_rows<Taps, 2, Grouped>(strip);
  }
}

}  // namespace

void convolve_strip(const Strip& strip) {
  if (strip.group_channels > 1) {
    convolve_at_any_step<3, true>(strip);
  } else if (strip.width.kernel == 3) {
    convolve_at_any_step<3, false>(strip);
  } else if (strip.width.kernel == 5) {
    convolve_at_any_step<5, false>(strip);
  } else {
    convolve_rows<7, 1, false>(strip);
  }
  finish_activation(strip.epilogue, 0, strip.rows * strip.width.output, strip.channels);
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
