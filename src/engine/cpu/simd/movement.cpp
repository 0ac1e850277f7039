// Loops that move floats about: copies, transpositions, resizing and sampling.
#include "engine/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

HWY_INLINE void copy_floats(const float* source, float* target, int64_t count) {
  for (int64_t index = 0; index < count; index += lanes) {
    store(load(source + index, count - index), target + index, count - index);
  }
}

// Leaves `high` out at a weight of 0, where it would turn infinity into NaN.
HWY_INLINE Vector blend(Vector low, Vector high, float weight) {
  return weight == 0 ? low : hn::MulAdd(high, splat(weight), hn::Mul(low, splat(1 - weight)));
}

// A square of `lanes` rows and columns. Each round deals the even elements to the first half of the
// vectors and the odd ones to the second, which rotates the bits of every element's index by one.
HWY_INLINE void transpose_square(const float* source, int64_t source_stride, float* target,
                                 int64_t target_stride) {
  Vector vectors[lanes];
  RUNOFF_UNROLL_LANES
  for (int64_t index = 0; index < lanes; ++index) {
    vectors[index] = load(source + index * source_stride);
  }
#if HWY_TARGET != HWY_SCALAR
  RUNOFF_UNROLL
  for (int64_t round = 1; round < lanes; round *= 2) {
    Vector dealt[lanes];
    RUNOFF_UNROLL
    for (int64_t pair = 0; pair < lanes / 2; ++pair) {
      dealt[pair] = hn::ConcatEven(Floats(), vectors[2 * pair + 1], vectors[2 * pair]);
      dealt[lanes / 2 + pair] = hn::ConcatOdd(Floats(), vectors[2 * pair + 1], vectors[2 * pair]);
    }
    RUNOFF_UNROLL_LANES
    for (int64_t index = 0; index < lanes; ++index) {
      vectors[index] = dealt[index];
    }
  }
#endif
  RUNOFF_UNROLL_LANES
  for (int64_t index = 0; index < lanes; ++index) {
    store(vectors[index], target + index * target_stride);
  }
}

// Of each vector, `used` floats.
template <int64_t Vectors>
HWY_INLINE void mix_columns(const PixelShare* shares, int64_t count, int64_t column, int64_t used,
                            float* target) {
  // Two sums for each vector, so that fewer wait.
  Vector sums[2][Vectors];
  RUNOFF_UNROLL
  for (int64_t vector = 0; vector < Vectors; ++vector) {
    sums[0][vector] = sums[1][vector] = splat(0);
  }
  for (const PixelShare* pair = shares; pair < shares + count; pair += 2) {
    RUNOFF_UNROLL
    for (int64_t side = 0; side < 2; ++side) {
      RUNOFF_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        sums[side][vector] = hn::MulAdd(load(pair[side].pixel + column + vector * lanes, used),
                                        splat(pair[side].weight), sums[side][vector]);
      }
    }
  }
  RUNOFF_UNROLL
  for (int64_t vector = 0; vector < Vectors; ++vector) {
    store(hn::Add(sums[0][vector], sums[1][vector]), target + column + vector * lanes, used);
  }
}

}  // namespace

void mix_pixels(const PixelShare* shares, int64_t count, Area output) {
  constexpr int64_t vectors = lanes == 16 ? 2 : 4;
  for (int64_t row = 0; row < output.rows; ++row, shares += count) {
    float* target = output.data + row * output.stride;
    int64_t column = 0;
    for (; column + vectors * lanes <= output.columns; column += vectors * lanes) {
      mix_columns<vectors>(shares, count, column, lanes, target);
    }
    for (; column < output.columns; column += lanes) {
      mix_columns<1>(shares, count, column, output.columns - column, target);
    }
  }
}

void copy(Operand source, Area target) {
  for (int64_t row = 0; row < target.rows; ++row) {
    for (int64_t column = 0; column < target.columns; column += lanes) {
      const int64_t count = target.columns - column;
      store(load(source, row, column, count), target.data + row * target.stride + column, count);
    }
  }
}

void transpose(const float* source, int64_t source_stride, Area target) {
  if (target.rows < lanes || target.columns < lanes) {
    for (int64_t row = 0; row < target.rows; ++row) {
      for (int64_t column = 0; column < target.columns; ++column) {
        target.data[row * target.stride + column] = source[column * source_stride + row];
      }
    }
    return;
  }
  // A last square overlaps the one before.
  for (int64_t next_row = 0; next_row < target.rows; next_row += lanes) {
    const int64_t row = std::min(next_row, target.rows - lanes);
    for (int64_t next_column = 0; next_column < target.columns; next_column += lanes) {
      const int64_t column = std::min(next_column, target.columns - lanes);
      transpose_square(source + column * source_stride + row, source_stride,
                       target.data + row * target.stride + column, target.stride);
    }
  }
}

void interleave_three(const float* planes, int64_t plane_stride, float* pixels, int64_t count) {
  const std::array sources{planes, planes + plane_stride, planes + 2 * plane_stride};
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes) {
    hn::StoreInterleaved3(load(sources[0] + index), load(sources[1] + index),
                          load(sources[2] + index), Floats(), pixels + 3 * index);
  }
  for (float* next = pixels + 3 * index; index < count; ++index) {
    for (const float* source : sources) {
      *next++ = source[index];
    }
  }
}

void resize_row(const ResizedRow& shared) {
  // A copy, which the compiler knows that no store changes.
  const ResizedRow row = shared;
  float* output = row.output;
  for (const ops::Sample column : row.columns) {
    const int64_t left = column.low * row.stride;
    const int64_t right = column.high * row.stride;
    if (column.weight == 0 && row.weight == 0) {
      copy_floats(row.upper + left, output, row.channels);
    } else {
      for (int64_t channel = 0; channel < row.channels; channel += lanes) {
        const int64_t count = row.channels - channel;
        const Vector upper = blend(load(row.upper + left + channel, count),
                                   load(row.upper + right + channel, count), column.weight);
        const Vector lower = blend(load(row.lower + left + channel, count),
                                   load(row.lower + right + channel, count), column.weight);
        store(blend(upper, lower, row.weight), output + channel, count);
      }
    }
    output += row.output_stride;
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
