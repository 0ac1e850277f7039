// Operators whose output is their input read with other strides.
#pragma once

#include "engine/operator.h"

namespace runoff::engine::ops {

// The element at index i of the output is at first + sum(i[axis] * strides[axis]) in the input.
struct Selection {
  Shape shape;
  Shape strides;
  int64_t first = 0;
};

// For an Expand, Slice or Transpose, whose input has these strides. Checks the node.
Selection selection_of(const Call& call, const Shape& input_strides);

}  // namespace runoff::engine::ops
