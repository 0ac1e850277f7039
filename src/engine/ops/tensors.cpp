#include "engine/ops/tensors.h"

#include <algorithm>

#include "engine/ops/axes.h"

namespace runoff::engine::ops {

Tensor take_range(const Tensor& tensor, size_t axis, int64_t first, int64_t count) {
  return take_listed(tensor, axis, axis_range(first, first + count));
}

Tensor take_listed(const Tensor& tensor, size_t axis, const Shape& indices) {
  Shape shape = tensor.shape();
  const AxisSplit split = split_at(shape, axis);
  shape[axis] = std::ssize(indices);
  Tensor taken(tensor.dtype(), shape);
  const size_t bytes = split.inner * dtype_size(tensor.dtype());
  std::byte* next = taken.data();
  for (int64_t block = 0; block < split.outer && bytes * indices.size() > 0; ++block) {
    for (const int64_t index : indices) {
      next = std::copy_n(tensor.data() + (block * split.size + index) * bytes, bytes, next);
    }
  }
  return taken;
}

Tensor without_axis(const Tensor& tensor, size_t axis) {
  Shape shape = tensor.shape();
  shape.erase(shape.begin() + static_cast<int64_t>(axis));
  return tensor.reshaped(shape);
}

Tensor join_tensors(const Sequence& parts, int64_t axis, bool is_new_axis, const Limits& limits) {
  const size_t rank = parts[0].shape().size();
  const size_t along = resolve_axis(axis, is_new_axis ? rank + 1 : rank);
  TensorType whole = parts[0].type();
  int64_t length = 0;
  for (const Tensor& part : parts) {
    if (!is_new_axis && part.shape().size() == rank) {
      whole.shape[along] = part.shape()[along];
    }
    if (part.type() != whole) {
      throw InputError("{} and {} cannot be joined on axis {}", parts[0].type().describe(),
                       part.type().describe(), axis);
    }
    length = std::min(length + (is_new_axis ? 1 : whole.shape[along]), max_elements + 1);
  }
  if (is_new_axis) {
    whole.shape.insert(whole.shape.begin() + static_cast<int64_t>(along), 0);
  }
  whole.shape[along] = length;
  limits.check(whole);
  Tensor joined(whole.dtype, whole.shape);
  const int64_t blocks = joined.size() == 0 ? 0 : span_of(whole.shape, 0, along);
  std::byte* next = joined.data();
  for (int64_t block = 0; block < blocks; ++block) {
    for (const Tensor& part : parts) {
      const size_t bytes = part.bytes().size() / blocks;
      next = std::copy_n(part.data() + block * bytes, bytes, next);
    }
  }
  return joined;
}

Tensor integer_list(const Shape& values) {
  Tensor list(DType::int64, {std::ssize(values)});
  std::ranges::copy(values, list.data<int64_t>());
  return list;
}

}  // namespace runoff::engine::ops
