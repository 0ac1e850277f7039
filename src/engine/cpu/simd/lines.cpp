// Sums and extremes along a line of floats, and the normalisation that rests on them.
#include <cmath>

#include "engine/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

template <bool Squares>
HWY_INLINE Vector add_term(Vector sum, Vector value) {
  return Squares ? hn::MulAdd(value, value, sum) : hn::Add(sum, value);
}

// Of the distances from `centre`, or of their squares. Floats hold the sum of one block only.
template <bool Squares>
HWY_INLINE double sum_about(const float* values, int64_t count, float centre) {
  constexpr int64_t chains = 4;
  constexpr int64_t block = 64 * chains * lanes;
  const Vector shift = splat(centre);
  double total = 0;
  for (int64_t at = 0; at < count;) {
    const int64_t end = std::min(at + block, count);
    Vector sums[chains] = {splat(0), splat(0), splat(0), splat(0)};
    for (; at + chains * lanes <= end; at += chains * lanes) {
      RUNOFF_UNROLL
      for (int64_t chain = 0; chain < chains; ++chain) {
        sums[chain] =
            add_term<Squares>(sums[chain], hn::Sub(load(values + at + chain * lanes), shift));
      }
    }
    for (; at < end; at += lanes) {
      const auto used = hn::FirstN(Floats(), std::min(end - at, lanes));
      sums[0] = add_term<Squares>(
          sums[0], hn::IfThenElseZero(used, hn::Sub(load(values + at, end - at), shift)));
    }
    const Vector sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    total += hn::GetLane(hn::SumOfLanes(Floats(), sum));
  }
  return total;
}

template <bool Highest>
HWY_INLINE float extreme(const float* values, int64_t count) {
  Vector best = splat(*values);
  auto undefined = hn::IsNaN(best);
  for (int64_t at = 0; at < count; at += lanes) {
    const auto used = hn::FirstN(Floats(), std::min(count - at, lanes));
    const Vector value = hn::IfThenElse(used, load(values + at, count - at), splat(*values));
    undefined = hn::Or(undefined, hn::IsNaN(value));
    best = Highest ? hn::Max(best, value) : hn::Min(best, value);
  }
  if (!hn::AllFalse(Floats(), undefined)) {
    return std::numeric_limits<float>::quiet_NaN();
  }
  return hn::GetLane(Highest ? hn::MaxOfLanes(Floats(), best) : hn::MinOfLanes(Floats(), best));
}

HWY_INLINE void write_normalized(const float* source, float* target, int64_t at, int64_t count,
                                 Vector mean, Vector factor, const Normalization& rule) {
  Vector value = hn::Mul(hn::Sub(load(source + at, count), mean), factor);
  value = rule.scale == nullptr ? value : hn::Mul(value, load(rule.scale + at, count));
  value = rule.bias == nullptr ? value : hn::Add(value, load(rule.bias + at, count));
  store(value, target + at, count);
}

}  // namespace

double reduce_line(Arithmetic arithmetic, const float* values, int64_t count) {
  if (arithmetic == Arithmetic::add) {
    return sum_about<false>(values, count, 0);
  }
  return arithmetic == Arithmetic::maximum ? extreme<true>(values, count)
                                           : extreme<false>(values, count);
}

void normalize(const float* input, Normalization rule, Area output) {
  // The rows of a group take each step together, so that none waits for its own sum.
  constexpr int64_t group = 4;
  const int64_t size = output.columns;
  const double share = 1 / static_cast<double>(size);
  for (int64_t top = 0; top < output.rows; top += group) {
    const int64_t rows = std::min(+group, output.rows - top);
    const float* first = input + top * output.stride;
    float means[group] = {};
    float factors[group] = {};
    for (int64_t row = 0; rule.centres && row < rows; ++row) {
      means[row] =
          static_cast<float>(sum_about<false>(first + row * output.stride, size, 0) * share);
    }
    for (int64_t row = 0; row < rows; ++row) {
      const double squares = sum_about<true>(first + row * output.stride, size, means[row]);
      factors[row] = 1 / std::sqrt(static_cast<float>(squares * share) + rule.epsilon);
    }
    for (int64_t row = 0; row < rows; ++row) {
      const float* source = first + row * output.stride;
      float* target = output.data + (top + row) * output.stride;
      const Vector mean = splat(means[row]);
      const Vector factor = splat(factors[row]);
      int64_t at = 0;
      for (; at + lanes <= size; at += lanes) {
        write_normalized(source, target, at, lanes, mean, factor, rule);
      }
      if (at < size) {
        write_normalized(source, target, at, size - at, mean, factor, rule);
      }
    }
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
