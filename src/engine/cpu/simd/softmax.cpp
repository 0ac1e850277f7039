// Softmax, with a vector along one line or across several.
#include "engine/cpu/simd/exponential.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

// For x up to 0. Keeps NaN, which so reaches the total whatever the maximum made of it.
HWY_INLINE Vector decay(Vector x) {
  const Exponential e = exponential(clamp(x, splat(-exponent_reach), splat(0)));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-exponent_reach)),
                            hn::MulAdd(e.power, e.excess, e.power));
}

// A line is `steps` vectors that lie `stride` apart. Their lanes hold `count` floats in all if they
// belong to the same line, and `count` different lines otherwise.
template <bool SameLine>
void soften(const float* input, float* output, int64_t steps, int64_t stride, int64_t count) {
  const auto used = [&](int64_t step) { return SameLine ? count - step * lanes : count; };
  Vector highest = splat(-infinity);
  for (int64_t step = 0; step < steps; ++step) {
    const auto mask = hn::FirstN(Floats(), std::min(used(step), lanes));
    highest =
        hn::IfThenElse(mask, hn::Max(highest, load(input + step * stride, used(step))), highest);
  }
  highest = SameLine ? hn::MaxOfLanes(Floats(), highest) : highest;
  Vector total = splat(0);
  // Kahan's sum, since a line may be long.
  Vector excess = splat(0);
  for (int64_t step = 0; step < steps; ++step) {
    const auto mask = hn::FirstN(Floats(), std::min(used(step), lanes));
    const Vector value = decay(hn::Sub(load(input + step * stride, used(step)), highest));
    store(value, output + step * stride, used(step));
    const Vector term = hn::Sub(hn::IfThenElseZero(mask, value), excess);
    const Vector sum = hn::Add(total, term);
    excess = hn::Sub(hn::Sub(sum, total), term);
    total = sum;
  }
  const Vector factor = hn::Div(splat(1), SameLine ? hn::SumOfLanes(Floats(), total) : total);
  for (int64_t step = 0; step < steps; ++step) {
    float* values = output + step * stride;
    store(hn::Mul(load(values, used(step)), factor), values, used(step));
  }
}

}  // namespace

void softmax(const float* input, Area output) {
  if (output.stride == 1) {
    soften<true>(input, output.data, divide_up(output.rows, lanes), lanes, output.rows);
    return;
  }
  for (int64_t column = 0; column < output.columns; column += lanes) {
    soften<false>(input + column, output.data + column, output.rows, output.stride,
                  output.columns - column);
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
