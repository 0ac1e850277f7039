// The exponential function, in the two precisions that the activations need.
#pragma once

#include "engine/cpu/simd/registers.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {

inline constexpr float log2_e = 1.44269504F;
// Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits, here with the bias of a
// float's exponent.
inline constexpr float rounder = 0x1.8p23F + 127;
// Within this, e^x is a normal float.
inline constexpr float exponent_reach = 87;

// 2^n from n + rounder. An n of 128 gives infinity.
HWY_INLINE Vector power_of_two(Vector shifted) {
  constexpr int mantissa_bits = 23;
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted);
  return hn::BitCast(Floats(), hn::ShiftLeft<mantissa_bits>(bits));
}

// e^x = power * (1 + excess), where `power` is a power of two.
struct Exponential {
  Vector power;
  Vector excess;
};

// For x within +-88. With x = n ln 2 + r and |r| <= 0.35, Taylor's series for e^r - 1 is off by
// less than 6e-9 after the seventh power.
HWY_INLINE Exponential exponential(Vector x) {
  // ln 2 in two parts, the first so short that its product with n is exact.
  constexpr float ln2_high = 0.693359375F;
  constexpr float ln2_low = -2.12194440e-4F;
  const Vector shifted = hn::MulAdd(x, splat(log2_e), splat(rounder));
  const Vector n = hn::Sub(shifted, splat(rounder));
  const Vector r = hn::NegMulAdd(n, splat(ln2_low), hn::NegMulAdd(n, splat(ln2_high), x));

  constexpr float coefficients[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1};
  Vector series = splat(1.0F / 5040);
  RUNOFF_UNROLL
  for (const float coefficient : coefficients) {
    series = hn::MulAdd(series, r, splat(coefficient));
  }
  return {power_of_two(shifted), hn::Mul(series, r)};
}

// The highest power comes first. Each step waits for the one before, so several vectors take each
// step together.
template <size_t Terms, size_t Count>
HWY_INLINE void polynomial(const float (&coefficients)[Terms], const Vector (&x)[Count],
                           Vector (&results)[Count]) {
  RUNOFF_UNROLL
  for (Vector& result : results) {
    result = splat(coefficients[0]);
  }
  RUNOFF_UNROLL
  for (size_t term = 1; term < Terms; ++term) {
    RUNOFF_UNROLL
    for (size_t index = 0; index < Count; ++index) {
      results[index] = hn::MulAdd(results[index], x[index], splat(coefficients[term]));
      hold(results[index]);
    }
  }
}

// For |f| <= 0.5, this minimax polynomial for 2^f is off by 1e-7.
inline constexpr float fraction_of_two[] = {0.00132647274F, 0.00967151297F, 0.0555073375F,
                                            0.240222421F,   0.693146978F,   1};

// 2^(factor * x), for an exponent from -127 to 127. From -126.5 down the result is 0.
template <size_t Count>
HWY_INLINE void raise_two(Vector (&x)[Count], float factor = 1) {
  Vector shifted[Count];
  Vector f[Count];
  RUNOFF_UNROLL
  for (size_t index = 0; index < Count; ++index) {
    const auto plus = [&](Vector term) HWY_ATTR {
      return factor == 1 ? hn::Add(x[index], term) : hn::MulAdd(x[index], splat(factor), term);
    };
    shifted[index] = plus(splat(rounder));
    f[index] = plus(hn::Sub(splat(rounder), shifted[index]));
  }
  polynomial(fraction_of_two, f, x);
  RUNOFF_UNROLL
  for (size_t index = 0; index < Count; ++index) {
    x[index] = hn::Mul(x[index], power_of_two(shifted[index]));
  }
}

// 1 + e^-x in half the instructions of `exponential`. Since log2(e) is rounded, the error grows
// with |x|. From -88.4 down the result is infinity.
template <size_t Count>
HWY_INLINE void one_plus_decay(const Vector (&x)[Count], Vector (&results)[Count]) {
  constexpr float overflow = -88.5F;
  Vector shifted[Count];
  Vector f[Count];
  RUNOFF_UNROLL
  for (size_t index = 0; index < Count; ++index) {
    const Vector bounded = clamp(x[index], splat(overflow), splat(exponent_reach));
    shifted[index] = hn::MulAdd(bounded, splat(-log2_e), splat(rounder));
    f[index] = hn::MulAdd(bounded, splat(-log2_e), hn::Sub(splat(rounder), shifted[index]));
  }
  polynomial(fraction_of_two, f, results);
  RUNOFF_UNROLL
  for (size_t index = 0; index < Count; ++index) {
    results[index] = hn::MulAdd(results[index], power_of_two(shifted[index]), splat(1));
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
