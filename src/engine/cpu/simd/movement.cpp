// Loops that move floats about: copies of rows, and resizing.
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

}  // namespace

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
