// What eager operators do with whole tensors. All throw InputError for operands that do not fit.
#pragma once

#include "engine/datum.h"

namespace runoff::engine::ops {

// A copy of `count` indices of an axis, which must lie within it.
Tensor take_range(const Tensor& tensor, size_t axis, int64_t first, int64_t count);
// A copy of the listed indices, which must lie within the axis.
Tensor take_listed(const Tensor& tensor, size_t axis, const Shape& indices);
// A view without an axis of size 1.
Tensor without_axis(const Tensor& tensor, size_t axis);
// Along an axis that they have, or else along a new one. There must be at least one.
Tensor join_tensors(const Sequence& parts, int64_t axis, bool is_new_axis, const Limits& limits);
Tensor integer_list(const Shape& values);

}  // namespace runoff::engine::ops
