// Products of matrices that are both computed in the run, and so are packed in the run.
#pragma once

#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"
#include "engine/strided.h"

namespace runoff::engine::cpu {

struct ProductSizes {
  int64_t items = 1;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;

  double flops() const {
    return 2 * static_cast<double>(items * rows * columns) * static_cast<double>(depth);
  }
};

// The details of `batched_product`. The output's rows are dense.
struct BatchedProduct {
  ProductSizes sizes;
  Stack left, right, output;
};

struct Matrix {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;

  static Matrix of(const float* base, const Stack& stack, int64_t item) {
    return {base + stack.start(item), stack.strides[0], stack.strides[1]};
  }
  Matrix from(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

void copy_matrix(const Simd& simd, Matrix source, Area target);

// The right side of a product, in panels as Simd::multiply reads them.
class PackedMatrix {
 public:
  // The most rows of a left side.
  static constexpr int64_t most_rows = 32 * tile_rows;

  static constexpr int64_t block_depth = 256;

  static int64_t floats(int64_t depth, int64_t columns) {
    return depth * round_up(columns, max_panel_columns);
  }
  PackedMatrix(const Simd& simd, Matrix source, int64_t depth, int64_t columns, float* memory);

  // Multiplies `left` by these rows of the matrix, and these columns from the start of a panel on.
  // `left` and `output` have as many columns as the matrix has rows and columns.
  // The results start as `start`, if that is set: one row for all if its stride is 0, which is
  // then padded to whole vectors.
  void multiply(Operand left, Range depth, Range columns, Area output, Operand start = {}) const;

 private:
  Area panel(int64_t column) const;

  const Simd& simd_;
  int64_t depth_;
  int64_t columns_;
  float* memory_;
};

}  // namespace runoff::engine::cpu
