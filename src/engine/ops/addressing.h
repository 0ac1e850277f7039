// How a tensor of indices points into another: what gathering and scattering share.
#pragma once

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {

// Each index, or each tuple of them, names a run of neighbouring elements of the first input. The
// indices are the second.
class Addressing {
 public:
  // As in GatherElements and ScatterElements.
  static Addressing along_axis(const Call& call);
  // As in GatherND and ScatterND.
  static Addressing by_tuples(const Call& call);

  // Of all the runs together.
  const Shape& shape() const { return shape_; }
  int64_t run_length() const { return run_length_; }

  // Calls visit(run, first element). Throws InputError for an index that is out of range.
  template <class Visit>
  void each(const Buffers& buffers, Visit&& visit) const {
    const int64_t length = std::ssize(sizes_);
    bases_.each([&](int64_t run, const auto& base) {
      int64_t first = base[0];
      for (int64_t part = 0; part < length; ++part) {
        first += indices_.within(buffers, run * length + part, sizes_[part]) * strides_[part];
      }
      visit(run, first);
    });
  }

 private:
  // `runs` has the shape in which the runs are listed, and `bases` the strides at which they start.
  Addressing(const Call& call, const Shape& runs, const Shape& bases, size_t first_axis,
             size_t last_axis, const Shape& run);

  Indices indices_;
  StridedWalk<1> bases_;
  // Of the axes that are indexed.
  Shape sizes_;
  Shape strides_;
  Shape shape_;
  int64_t run_length_;
};

}  // namespace runoff::engine::ops
