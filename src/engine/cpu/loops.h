// Loops over tensors of one shape but different strides, cut into areas for the SIMD routines.
#pragma once

#include <array>

#include "engine/cpu/split.h"

namespace runoff::engine::cpu {

class Loops {
 public:
  // For the output, and for one or two inputs.
  using Offsets = std::array<int64_t, 3>;

  struct Axis {
    int64_t size = 1;
    Offsets strides{};
  };
  // Some of the rows and columns, starting at `offsets`.
  struct Part {
    Offsets offsets;
    int64_t rows;
    int64_t columns;
  };

  // The strides of a second input may be left empty.
  Loops(const Shape& shape, const std::array<Shape, 3>& strides);

  // The axis along which the output's elements lie closest. It is as long as merging can make it.
  const Axis& columns() const { return axes_[0]; }
  const Axis& rows() const { return axes_[1]; }
  // Whether the first input's elements are neighbours along the rows, and the output's along the
  // columns.
  bool transposes() const { return transposes_; }

  // Calls work(part) for parts that together cover everything once.
  template <class Work>
  void each(ThreadPool& pool, const Work& work) const {
    for_ranges(pool, parts_, cycles_, [&](Range range) {
      for (int64_t index = range.first; index < range.last; ++index) {
        work(part(index));
      }
    });
  }

 private:
  Part part(int64_t index) const;

  // Innermost first. At least two.
  std::vector<Axis> axes_;
  bool transposes_ = false;
  int64_t part_rows_ = 1;
  int64_t part_columns_ = 1;
  int64_t parts_ = 1;
  double cycles_ = 0;
};

}  // namespace runoff::engine::cpu
