// The measure of how far an output is from the reference's:
//
//     error = |got - want| / max(|want|, local, rms / 1000)
//
// A fixed tolerance fails honest runtimes, and dividing by the largest value hides faults in small
// ones, so each element is held to the scale of its own neighbourhood. docs/method.md has the rest.
#pragma once

#include "base/tensor.h"

namespace runoff {

// Fewer values than this make no trustworthy scale.
inline constexpr int64_t least_values_for_scale = 32;

// Leaves out non-finite values.
class MeanSquare {
 public:
  void add(double value);
  void add(const Tensor& tensor);
  double root() const;
  int64_t count() const { return count_; }
  int64_t nonzero_count() const { return count_ - zeros_; }

 private:
  // Wide, so that the squares of large doubles stay finite.
  long double sum_ = 0;
  int64_t count_ = 0;
  int64_t zeros_ = 0;
};

// The error of each element, for two tensors of one type and shape. Unequal integers and unmatched
// non-finite values are infinitely wrong. `pooled_rms` is the scale for a small output.
std::vector<float> element_errors(const Tensor& got, const Tensor& want, double pooled_rms);

}  // namespace runoff
