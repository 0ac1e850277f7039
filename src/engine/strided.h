// A tensor that is read where it lies, through any number of reshapes, transpositions and slices.
#pragma once

#include <optional>

#include "base/shape.h"

namespace runoff::engine {

// One digit of an index.
struct Digit {
  int64_t size;
  int64_t stride;
};
// An axis, with its most significant digit first. One of size 1 has none.
using Digits = std::vector<Digit>;

// Items that lie anywhere, each of which has plain strides.
struct Stack {
  Digits items;
  int64_t first = 0;
  // That of an axis of size 1 is 1.
  Shape strides;

  int64_t start(int64_t item) const {
    int64_t offset = first;
    for (auto digit = items.rbegin(); digit != items.rend(); ++digit) {
      offset += item % digit->size * digit->stride;
      item /= digit->size;
    }
    return offset;
  }
};

// No axis may be empty.
struct Strided {
  std::vector<Digits> axes;
  int64_t first = 0;

  static Strided of(const Shape& shape, const Shape& strides, int64_t first = 0);
  static Strided dense(const Shape& shape) { return of(shape, strides_of(shape)); }

  // These give nothing if strides cannot express the result.
  std::optional<Strided> reshaped(const Shape& shape) const;
  // The last `rank` axes are those of an item.
  std::optional<Stack> stack(size_t rank) const;

  Strided broadcast(const Shape& shape) const;
  // If this reads each element of a dense tensor once: where that tensor's elements, in their own
  // order, lie in a dense copy of this one. It has one axis.
  Strided inverse() const;
};

}  // namespace runoff::engine
