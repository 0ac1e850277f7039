// Sums, means and extremes over neighbouring axes, in the standard layout.
#include "engine/cpu/kernels.h"
#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cpu {
namespace {

// Nothing if an axis that stays lies between two that go.
std::optional<ops::AxisSplit> lines_of(const Call& call) {
  const std::vector<bool> reduced = ops::reduced_axes(call);
  ops::AxisSplit lines{1, 1, 1};
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    const int64_t size = call.shape(0)[axis];
    if (reduced[axis] && size > 1 && lines.inner > 1) {
      return std::nullopt;
    }
    int64_t& kept = lines.size > 1 ? lines.inner : lines.outer;
    (reduced[axis] ? lines.size : kept) *= size;
  }
  return lines;
}

Arithmetic arithmetic_of(const Operation& operation) {
  if (operation.is("ReduceMax")) {
    return Arithmetic::maximum;
  }
  return operation.is("ReduceMin") ? Arithmetic::minimum : Arithmetic::add;
}

class Reduction {
 public:
  Reduction(const Call& call, const Simd& simd)
      : simd_(simd),
        lines_(lines_of(call).value_or(ops::AxisSplit{})),
        arithmetic_(arithmetic_of(call.operation())),
        divisor_(call.operation().is("ReduceMean") ? static_cast<float>(lines_.size) : 1) {}

  void operator()(const Buffers& buffers) const {
    const int64_t bands = divide_up(lines_.inner, band);
    const double cycles =
        copy_cycles * static_cast<double>(lines_.outer * lines_.size * lines_.inner);
    for_ranges(*buffers.pool, lines_.outer * bands, cycles, [&](Range range) {
      for (int64_t index = range.first; index < range.last; ++index) {
        const int64_t column = index % bands * band;
        const float* source =
            buffers.input<float>(0) + index / bands * lines_.size * lines_.inner + column;
        float* target = buffers.output<float>() + index / bands * lines_.inner + column;
        if (lines_.inner == 1) {
          *target =
              static_cast<float>(simd_.reduce_line(arithmetic_, source, lines_.size) / divisor_);
        } else {
          const Area area{target, 0, 1, std::min(+band, lines_.inner - column)};
          reduce_rows(source, lines_.size, area);
          simd_.combine(Arithmetic::divide, {target}, {&divisor_, 0, true}, area);
        }
      }
    });
  }

 private:
  static constexpr int64_t band = 256;

  // By halves, which keeps the rounding of a long sum small.
  void reduce_rows(const float* source, int64_t rows, Area target) const {
    constexpr int64_t most_in_turn = 64;
    if (rows <= most_in_turn) {
      simd_.copy({source}, target);
      simd_.combine(arithmetic_, {target.data}, {source + lines_.inner, lines_.inner},
                    {target.data, 0, rows - 1, target.columns});
      return;
    }
    std::array<float, band> second;
    reduce_rows(source, rows / 2, target);
    reduce_rows(source + rows / 2 * lines_.inner, rows - rows / 2,
                {second.data(), 0, 1, target.columns});
    simd_.combine(arithmetic_, {target.data}, {second.data()}, target);
  }

  const Simd& simd_;
  ops::AxisSplit lines_;
  Arithmetic arithmetic_;
  float divisor_;
};

bool accepts(const Call& call) {
  const std::optional<ops::AxisSplit> lines = lines_of(call);
  return lines && lines->size > 1;
}

Routine prepare(const Call& call, const Target& target) {
  return {Reduction(call, target.simd), "reduce"};
}

}  // namespace

const FastKernel reduction{accepts, standard_layouts, prepare};

}  // namespace runoff::engine::cpu
