#include "engine/cpu/loops.h"

namespace runoff::engine::cpu {
namespace {

// Innermost in the output first. Axes that all operands run through as one are merged.
std::vector<Loops::Axis> merged_axes(const Shape& shape, const std::array<Shape, 3>& strides) {
  std::vector<Loops::Axis> sorted;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) {
      const int64_t second = strides[2].empty() ? 0 : strides[2][axis];
      sorted.push_back({shape[axis], {strides[0][axis], strides[1][axis], second}});
    }
  }
  std::ranges::sort(sorted, {}, [](const Loops::Axis& axis) { return axis.strides[0]; });
  std::vector<Loops::Axis> merged;
  for (const Loops::Axis& axis : sorted) {
    const auto continues = [&](int64_t inner, int64_t outer) {
      return inner * merged.back().size == outer;
    };
    if (!merged.empty() && std::ranges::equal(merged.back().strides, axis.strides, continues)) {
      merged.back().size *= axis.size;
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

}  // namespace

Loops::Loops(const Shape& shape, const std::array<Shape, 3>& strides)
    : axes_(merged_axes(shape, strides)),
      cycles_(copy_cycles * static_cast<double>(element_count(shape))) {
  axes_.resize(std::max<size_t>(axes_.size(), 2));
  const auto dense = std::find_if(axes_.begin() + 1, axes_.end(),
                                  [](const Axis& axis) { return axis.strides[1] == 1; });
  transposes_ = columns().strides[0] == 1 && columns().strides[1] > 1 && dense != axes_.end();
  if (transposes_) {
    std::rotate(axes_.begin() + 1, dense, dense + 1);
  }
  // A part fits L1, and is large enough to hide the divisions that locate it. That of a
  // transposition uses whole cache lines on both sides.
  constexpr int64_t part_floats = 4096;
  constexpr int64_t line_floats = 16;
  part_columns_ = std::min(columns().size, transposes_ ? 4 * line_floats : part_floats);
  part_rows_ = round_up(part_floats / part_columns_, transposes_ ? line_floats : 1);
  parts_ = divide_up(columns().size, part_columns_) * divide_up(rows().size, part_rows_);
  for (size_t axis = 2; axis < axes_.size(); ++axis) {
    parts_ *= axes_[axis].size;
  }
}

Loops::Part Loops::part(int64_t index) const {
  Offsets offsets{};
  // Returns the size of the part along this axis.
  const auto take = [&](const Axis& axis, int64_t step) {
    const int64_t count = divide_up(axis.size, step);
    const int64_t first = index % count * step;
    index /= count;
    for (size_t operand = 0; operand < offsets.size(); ++operand) {
      offsets[operand] += first * axis.strides[operand];
    }
    return std::min(step, axis.size - first);
  };
  const int64_t column_count = take(columns(), part_columns_);
  const int64_t row_count = take(rows(), part_rows_);
  for (size_t axis = 2; axis < axes_.size(); ++axis) {
    take(axes_[axis], 1);
  }
  return {offsets, row_count, column_count};
}

}  // namespace runoff::engine::cpu
