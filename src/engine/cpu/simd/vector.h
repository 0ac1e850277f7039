// What the files of this folder share. The build compiles them once for each instruction set, with
// RUNOFF_SIMD as the namespace and RUNOFF_SIMD_TARGET as the target that Highway must arrive at.
//
// No -m flag is used. Only code between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE gets the wide
// instructions, so they cannot leak into inline functions that other files share.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include <hwy/highway.h>

#include "engine/cpu/simd.h"

// NOLINTNEXTLINE(misc-redundant-expression): the two are equal unless the build has gone wrong.
static_assert((HWY_TARGET & (RUNOFF_SIMD_TARGET)) != 0, "Highway chose another instruction set");

// For loops over registers, which must vanish. With a sanitizer's checks in every copy of the body,
// the kernels would take minutes to compile.
#ifdef RUNOFF_SANITIZED
#define RUNOFF_UNROLL
#define RUNOFF_UNROLL_LANES
#else
#define RUNOFF_UNROLL _Pragma("GCC unroll 8")
#define RUNOFF_UNROLL_LANES _Pragma("GCC unroll 16")
#endif
// For loops whose copies would compete for registers.
#define RUNOFF_KEEP_LOOP _Pragma("GCC unroll 1")

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

inline constexpr int64_t lanes = hn::MaxLanes(Floats());
// See tile_rows.
inline constexpr int64_t panel_vectors = lanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
static_assert(panel_vectors * lanes <= max_panel_columns);
// Four would do no better than two vectors that are not paired.
inline constexpr int64_t most_paired_vectors = lanes == 1 ? 0 : std::min<int64_t>(panel_vectors, 3);

HWY_INLINE Vector splat(float value) {
  return hn::Set(Floats(), value);
}

HWY_INLINE Vector load(const float* source) {
  return hn::LoadU(Floats(), source);
}

HWY_INLINE void store(Vector value, float* target) {
  hn::StoreU(value, Floats(), target);
}

// These two touch only the first `count` floats, or a whole vector if `count` is more.
HWY_INLINE Vector load(const float* source, int64_t count) {
  if (HWY_LIKELY(count >= lanes)) {
    return load(source);
  }
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(Floats(), count), Floats(), source);
#else
  float padded[lanes] = {};
  std::memcpy(padded, source, count * sizeof(float));
  return load(padded);
#endif
}

HWY_INLINE void store(Vector value, float* target, int64_t count) {
  if (HWY_LIKELY(count >= lanes)) {
    store(value, target);
    return;
  }
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(Floats(), count), Floats(), target);
#else
  float padded[lanes];
  store(value, padded);
  std::memcpy(target, padded, count * sizeof(float));
#endif
}

HWY_INLINE Vector load(Operand operand, int64_t row, int64_t column, int64_t count) {
  const float* start = operand.data + row * operand.stride;
  return operand.repeated ? splat(*start) : load(start + column, count);
}

// These let NaN through. On x86, the instructions return their second operand if either is NaN.
HWY_INLINE Vector at_least(Vector value, Vector lowest) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Max(lowest, value);
#else
  return hn::IfThenElse(hn::Lt(value, lowest), lowest, value);
#endif
}

HWY_INLINE Vector at_most(Vector value, Vector highest) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Min(highest, value);
#else
  return hn::IfThenElse(hn::Gt(value, highest), highest, value);
#endif
}

HWY_INLINE Vector clamp(Vector value, Vector lowest, Vector highest) {
  return at_most(at_least(value, lowest), highest);
}

// A kernel applies this to its results while they are in registers. The dearer activations would
// swell every kernel, so `finish_activation` applies them to what was just stored.
struct Clamp {
  Vector lowest;
  Vector highest;
};

HWY_INLINE Clamp clamp_of(const Activation& activation) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const bool clamps = activation.kind == Activation::Kind::clamp;
  return {splat(clamps ? activation.lowest : -infinity),
          splat(clamps ? activation.highest : infinity)};
}

HWY_INLINE Vector clamp(Vector value, const Clamp& bounds) {
  return clamp(value, bounds.lowest, bounds.highest);
}

void multiply(const Product& product);
void multiply_streams(const Product& product);
void multiply_sparse(const SparseProduct& product);
int64_t mark_nonzeros(const float* values, int64_t count, uint64_t* marks, int64_t marks_stride);
bool are_finite(std::span<const float> values);
void max_pool(const WindowRow& window);
void average_pool(const WindowRow& window);
void depthwise(const WindowRow& window);
void convolve_dots(const WindowRow& window);
void convolve_strip(const Strip& strip);
void activate(const Activation& activation, const Operand& input, const Operand& addend,
              const Area& output);
void combine(Arithmetic arithmetic, Operand left, Operand right, Area output);
void mix_planes(Operand planes, std::span<const float> weights, float bias, Area output);
void softmax(const float* input, Area output);
double reduce_line(Arithmetic arithmetic, const float* values, int64_t count);
void normalize(const float* input, Normalization rule, Area output);
void add_to_scores(Operand addend, Area scores);
void fill_where(const uint8_t* flags, std::array<int64_t, 2> strides, bool where, float filler,
                Area target);
void exponentiate(Area scores, float* totals);
void mix_pixels(const PixelShare* shares, int64_t count, Area output);
void copy(Operand source, Area target);
void transpose(const float* source, int64_t source_stride, Area target);
void interleave_three(const float* planes, int64_t plane_stride, float* pixels, int64_t count);
void resize_row(const ResizedRow& row);
WinogradTransforms winograd(WinogradForm form, int64_t m);

HWY_INLINE void finish_activation(const Epilogue& epilogue, int64_t first_row, int64_t rows,
                                  int64_t columns) {
  if (epilogue.activation.takes_own_pass()) {
    const Epilogue moved = epilogue.from(first_row, 0);
    activate(moved.activation, {moved.output, moved.output_stride},
             {moved.addend, moved.addend_stride},
             {moved.output, moved.output_stride, rows, columns});
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
