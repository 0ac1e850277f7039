// Activations and arithmetic over runs of floats.
#include "engine/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

// e^x = power * (1 + excess), where `power` is a power of two.
struct Exponential {
  Vector power;
  Vector excess;
};

// For x within +-88. With x = n ln 2 + r and |r| <= 0.35, Taylor's series for e^r - 1 is off by
// less than 6e-9 after the seventh power.
HWY_INLINE Exponential exponential(Vector x) {
  constexpr float log2_e = 1.44269504F;
  // ln 2 in two parts, the first so short that its product with n is exact.
  constexpr float ln2_high = 0.693359375F;
  constexpr float ln2_low = -2.12194440e-4F;
  // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits, here with the bias of a
  // float's exponent.
  constexpr float rounder = 0x1.8p23F + 127;
  constexpr int mantissa_bits = 23;
  const Vector shifted = hn::MulAdd(x, splat(log2_e), splat(rounder));
  const Vector n = hn::Sub(shifted, splat(rounder));
  const Vector r = hn::NegMulAdd(n, splat(ln2_low), hn::NegMulAdd(n, splat(ln2_high), x));

  constexpr float coefficients[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1};
  Vector series = splat(1.0F / 5040);
  RUNOFF_UNROLL
  for (const float coefficient : coefficients) {
    series = hn::MulAdd(series, r, splat(coefficient));
  }
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted);
  return {hn::BitCast(Floats(), hn::ShiftLeft<mantissa_bits>(bits)), hn::Mul(series, r)};
}

// The relative error is under 4e-7. Results below 2e-38 become 0.
HWY_INLINE Vector sigmoid(Vector x) {
  constexpr float reach = 87;
  const Exponential e = exponential(clamp(hn::Neg(x), splat(-reach), splat(reach)));
  const Vector sum = hn::Add(hn::MulAdd(e.power, e.excess, e.power), splat(1));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-reach)), hn::Div(splat(1), sum));
}

// t / (t + 2) with t = e^2|x| - 1, which does not cancel near 0. The relative error is under 4e-7.
HWY_INLINE Vector tanh(Vector x) {
  constexpr float saturated = 20;
  const Exponential e = exponential(clamp(hn::Abs(hn::Add(x, x)), splat(0), splat(saturated)));
  const Vector t = hn::MulAdd(e.power, e.excess, hn::Sub(e.power, splat(1)));
  return hn::CopySign(hn::Div(t, hn::Add(t, splat(2))), x);
}

template <Activation::Kind kind>
void activate_all(const Activation& activation, const float* input, float* output, int64_t count) {
  const Clamp bounds = clamp_of(activation);
  for (int64_t index = 0; index < count; index += lanes) {
    Vector value = load(input + index, count - index);
    if constexpr (kind == Activation::Kind::sigmoid) {
      value = sigmoid(value);
    } else if constexpr (kind == Activation::Kind::tanh) {
      value = tanh(value);
    } else {
      value = clamp(value, bounds);
    }
    store(value, output + index, count - index);
  }
}

HWY_INLINE Vector apply(Arithmetic arithmetic, Vector left, Vector right) {
  switch (arithmetic) {
    case Arithmetic::add:
      return hn::Add(left, right);
    case Arithmetic::subtract:
      return hn::Sub(left, right);
    case Arithmetic::multiply:
      return hn::Mul(left, right);
    default:
      return hn::Div(left, right);
  }
}

HWY_INLINE Vector read(Operand operand, int64_t index, int64_t count) {
  return operand.repeated ? splat(*operand.data) : load(operand.data + index, count - index);
}

}  // namespace

void activate(const Activation& activation, const float* input, float* output, int64_t count) {
  using enum Activation::Kind;
  switch (activation.kind) {
    case sigmoid:
      return activate_all<sigmoid>(activation, input, output, count);
    case tanh:
      return activate_all<tanh>(activation, input, output, count);
    default:
      return activate_all<clamp>(activation, input, output, count);
  }
}

// Memory sets the pace here, so the branches in the loop cost nothing.
void combine(Arithmetic arithmetic, Operand left, Operand right, float* output, int64_t count) {
  for (int64_t index = 0; index < count; index += lanes) {
    const Vector result = apply(arithmetic, read(left, index, count), read(right, index, count));
    store(result, output + index, count - index);
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
