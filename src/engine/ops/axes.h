// Axis and broadcasting rules that many operators share. All throw InputError for a bad operand.
#pragma once

#include "base/shape.h"

namespace runoff::engine::ops {

// A negative axis counts from the end.
size_t resolve_axis(int64_t axis, size_t rank);
// The same for a position on an axis of this size.
int64_t resolve_index(int64_t index, int64_t size);
// From `first` up to but excluding `last`.
Shape axis_range(size_t first, size_t last);
// For each of `rank` axes, whether it is listed. None may be listed twice.
std::vector<bool> mark_axes(const std::vector<int64_t>& axes, size_t rank);

// The number of elements that axes [first, last) span.
int64_t span_of(const Shape& shape, size_t first, size_t last);

// The sizes of those axes, and two shapes one after the other.
Shape sizes_of(const Shape& shape, size_t first, size_t last);
Shape followed_by(Shape first, const Shape& second);

// A tensor seen as three axes: those before one axis, that axis, and those after it.
struct AxisSplit {
  int64_t outer;
  int64_t size;
  int64_t inner;

  // Calls visit(start) for each line along the axis, whose elements lie `inner` apart.
  template <class Visit>
  void each_line(Visit&& visit) const {
    for (int64_t block = 0; block < outer; ++block) {
      for (int64_t column = 0; column < inner; ++column) {
        visit(block * size * inner + column);
      }
    }
  }
};
AxisSplit split_at(const Shape& shape, size_t axis);

// NumPy's rule.
Shape broadcast_shapes(const Shape& left, const Shape& right);
// The strides that read a tensor of shape `from` as if it had shape `to`.
Shape broadcast_strides(const Shape& from, const Shape& to);
// The same for a tensor that is not dense, and has these strides.
Shape broadcast_strides(const Shape& from, const Shape& to, const Shape& own);

}  // namespace runoff::engine::ops
