// What attention does to its scores, whose rows have room for whole vectors.
#include "engine/cpu/simd/exponential.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

constexpr int64_t together = 4;

// Pads the row with minus infinity. The result is finite unless a score is plus infinity or NaN.
HWY_INLINE float highest_score(float* row, int64_t columns) {
  const int64_t last = (columns - 1) / lanes * lanes;
  const Vector tail = hn::IfThenElse(hn::FirstN(Floats(), columns - last), load(row + last),
                                     splat(-std::numeric_limits<float>::infinity()));
  store(tail, row + last);
  Vector even = hn::Max(tail, splat(std::numeric_limits<float>::lowest()));
  Vector odd = even;
  int64_t column = 0;
  for (; column + lanes < last; column += 2 * lanes) {
    even = hn::Max(even, load(row + column));
    odd = hn::Max(odd, load(row + column + lanes));
  }
  even = hn::Max(even, column < last ? load(row + column) : odd);
  return hn::GetLane(hn::MaxOfLanes(Floats(), hn::Max(even, odd)));
}

// `Rows` rows at a time, since each step of the power waits for the one before.
template <int64_t Rows>
HWY_INLINE void exponentiate_rows(float* first, int64_t stride, int64_t columns, float* totals) {
  // Gives exactly zero.
  constexpr float least_exponent = -88;
  Vector sums[Rows];
  RUNOFF_UNROLL
  for (int64_t row = 0; row < Rows; ++row) {
    sums[row] = splat(0);
  }
  for (int64_t column = 0; column < columns; column += lanes) {
    Vector values[Rows];
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      const Vector below = hn::Sub(load(first + row * stride + column), splat(totals[row]));
      values[row] = at_least(below, splat(least_exponent));
    }
    raise_two(values, log2_e);
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      store(values[row], first + row * stride + column);
      sums[row] = hn::Add(sums[row], values[row]);
    }
  }
  RUNOFF_UNROLL
  for (int64_t row = 0; row < Rows; ++row) {
    totals[row] = hn::GetLane(hn::SumOfLanes(Floats(), sums[row]));
  }
}

}  // namespace

void exponentiate(Area scores, float* totals) {
  // Each total starts as the highest score of its row.
  for (int64_t row = 0; row < scores.rows; ++row) {
    totals[row] = highest_score(scores.data + row * scores.stride, scores.columns);
  }
  int64_t row = 0;
  for (; row + together <= scores.rows; row += together) {
    exponentiate_rows<together>(scores.data + row * scores.stride, scores.stride, scores.columns,
                                totals + row);
  }
  for (; row < scores.rows; ++row) {
    exponentiate_rows<1>(scores.data + row * scores.stride, scores.stride, scores.columns,
                         totals + row);
  }
}

void add_to_scores(Operand addend, Area scores) {
  const int64_t whole = scores.columns / lanes * lanes;
  for (int64_t row = 0; row < scores.rows; ++row) {
    float* line = scores.data + row * scores.stride;
    for (int64_t column = 0; column < whole; column += lanes) {
      store(hn::Add(load(line + column), load(addend, row, column, lanes)), line + column);
    }
    if (const int64_t rest = scores.columns - whole; rest > 0) {
      store(hn::Add(load(line + whole), load(addend, row, whole, rest)), line + whole);
    }
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
