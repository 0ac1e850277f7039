// Walks over a shape while tracking offsets into arrays with their own strides. Broadcasting,
// transposing and slicing are all this walk with different strides.
#pragma once

#include <array>
#include <cstddef>

#include "base/shape.h"

namespace runoff {

template <size_t count>
class StridedWalk {
 public:
  using Offsets = std::array<int64_t, count>;

  StridedWalk(const Shape& shape, const std::array<Shape, count>& strides)
      : total_(element_count(shape)) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Axis next{shape[axis], {}};
      bool merges = !axes_.empty();
      for (size_t array = 0; array < count; ++array) {
        next.strides[array] = strides[array][axis];
        merges = merges && axes_.back().strides[array] == next.strides[array] * next.size;
      }
      if (merges) {
        axes_.back() = {axes_.back().size * next.size, next.strides};
      } else if (next.size != 1) {
        axes_.push_back(next);
      }
    }
    if (axes_.empty()) {
      axes_.push_back({1, {}});
    }
  }

  // Calls visit(index, offsets) for each element, in row-major order. Does not allocate.
  template <class Visit>
  void each(Visit&& visit) const {
    std::array<int64_t, max_rank> position{};
    Offsets row{};
    const Axis inner = axes_.back();
    for (int64_t index = 0; index < total_;) {
      Offsets offsets = row;
      for (int64_t step = 0; step < inner.size; ++step) {
        visit(index++, offsets);
        advance(offsets, inner, 1);
      }
      for (size_t axis = axes_.size() - 1; axis-- > 0;) {
        advance(row, axes_[axis], 1);
        if (++position[axis] < axes_[axis].size) {
          break;
        }
        advance(row, axes_[axis], -position[axis]);
        position[axis] = 0;
      }
    }
  }

 private:
  struct Axis {
    int64_t size;
    Offsets strides;
  };

  static void advance(Offsets& offsets, const Axis& axis, int64_t steps) {
    for (size_t array = 0; array < count; ++array) {
      offsets[array] += axis.strides[array] * steps;
    }
  }

  int64_t total_;
  std::vector<Axis> axes_;
};

// Fills dense `target` with the elements of `source` that `walk` reaches.
void gather_strided(const StridedWalk<1>& walk, size_t element_size, const void* source,
                    void* target);

}  // namespace runoff
