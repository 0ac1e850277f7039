#include "engine/ops/axes.h"

#include <numeric>

#include "base/error.h"

namespace runoff::engine::ops {

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    throw InputError("axis {} is out of range for a tensor of rank {}", axis, rank);
  }
  return axis < 0 ? axis + count : axis;
}

int64_t resolve_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    throw InputError("index {} is out of range for an axis of size {}", index, size);
  }
  return index < 0 ? index + size : index;
}

Shape axis_range(size_t first, size_t last) {
  Shape axes(last - first);
  std::iota(axes.begin(), axes.end(), static_cast<int64_t>(first));
  return axes;
}

Shape sizes_of(const Shape& shape, size_t first, size_t last) {
  return {shape.begin() + static_cast<int64_t>(first), shape.begin() + static_cast<int64_t>(last)};
}

Shape followed_by(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<bool> mark_axes(const std::vector<int64_t>& axes, size_t rank) {
  std::vector<bool> marked(rank);
  for (const int64_t listed : axes) {
    const size_t axis = resolve_axis(listed, rank);
    if (marked[axis]) {
      throw InputError("axis {} is listed twice", axis);
    }
    marked[axis] = true;
  }
  return marked;
}

int64_t span_of(const Shape& shape, size_t first, size_t last) {
  int64_t product = 1;
  for (size_t axis = first; axis < last; ++axis) {
    product *= shape[axis];
  }
  return product;
}

AxisSplit split_at(const Shape& shape, size_t axis) {
  return {span_of(shape, 0, axis), shape[axis], span_of(shape, axis + 1, shape.size())};
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  const bool left_longer = left.size() >= right.size();
  const Shape& shorter = left_longer ? right : left;
  Shape result = left_longer ? left : right;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& size = result[result.size() - shorter.size() + axis];
    if (size == 1) {
      size = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != size) {
      throw InputError("shapes {} and {} do not broadcast", shape_text(left), shape_text(right));
    }
  }
  return result;
}

Shape broadcast_strides(const Shape& from, const Shape& to) {
  return broadcast_strides(from, to, strides_of(from));
}

Shape broadcast_strides(const Shape& from, const Shape& to, const Shape& own) {
  if (broadcast_shapes(from, to) != to) {
    throw InputError("shape {} does not broadcast to {}", shape_text(from), shape_text(to));
  }
  Shape strides(to.size(), 0);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    strides[to.size() - from.size() + axis] = from[axis] == 1 ? 0 : own[axis];
  }
  return strides;
}

}  // namespace runoff::engine::ops
