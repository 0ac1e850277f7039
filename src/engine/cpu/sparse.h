// Decides where a direct convolution skips the zeros of its input, and runs it there. It reads the
// dense product's weights, so each task can choose by the pixels that it finds.
#pragma once

#include "engine/cpu/packing.h"

namespace runoff::engine::cpu {

class Sparse {
 public:
  // Of the matrix. See Product.
  struct Extent {
    int64_t most_rows;
    int64_t segments;
    int64_t depth;
  };

  // Never skips.
  Sparse() = default;
  Sparse(const Convolution& convolution, const Panels& panels, const Extent& extent,
         const Simd& simd);

  size_t scratch_bytes() const;
  // For the cost model: the expected time over the dense product's.
  double cost_after_relu() const;
  // Zero times a weight that is not finite is NaN, so nothing is skipped if there is one.
  void use_weights(std::span<const float> weights);

  // Computes the first of the panels, as many as it pays to, and returns how many.
  int64_t multiply(const float* const* sources, int64_t rows, Range panels,
                   const Epilogue& epilogue, std::byte* scratch) const;

 private:
  int64_t words() const { return divide_up(extent_.depth, SparseProduct::word_bits); }
  // Returns the number of values that are not zero.
  int64_t mark(const float* const* sources, int64_t rows, int64_t row, uint64_t* marks) const;
  // Over the dense product's, for so many panels in all and at once.
  double relative_cost(double density, int64_t panels, int64_t together) const;

  const Simd* simd_ = nullptr;
  Extent extent_{};
  int64_t width_ = 0;
  // Those that have no padding. None if nothing is ever skipped.
  int64_t full_panels_ = 0;
  int64_t panels_together_ = 1;
  std::span<const float> weights_;
};

}  // namespace runoff::engine::cpu
