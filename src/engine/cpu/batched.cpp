#include "engine/cpu/batched.h"

#include "engine/cpu/kernels.h"

namespace runoff::engine::cpu {

void copy_matrix(const Simd& simd, Matrix source, Area target) {
  if (source.column_stride == 0 || source.column_stride == 1) {
    simd.copy({source.data, source.row_stride, source.column_stride == 0}, target);
  } else if (source.row_stride == 1) {
    simd.transpose(source.data, source.column_stride, target);
  } else {
    for (int64_t row = 0; row < target.rows; ++row) {
      for (int64_t column = 0; column < target.columns; ++column) {
        target.data[row * target.stride + column] = *source.from(row, column).data;
      }
    }
  }
}

PackedMatrix::PackedMatrix(const Simd& simd, Matrix source, int64_t depth, int64_t columns,
                           float* memory)
    : simd_(simd), depth_(depth), columns_(columns), memory_(memory) {
  if (columns % simd.lanes != 0) {
    const Area last = panel(columns - columns % simd.panel_columns);
    std::fill_n(last.data, depth * last.stride, 0.0F);
  }
  // Dense rows are read a few at a time, from end to end, as the hardware foresees best.
  constexpr int64_t rows_together = 16;
  const int64_t step = source.column_stride == 1 ? rows_together : depth;
  for (int64_t row = 0; row < depth; row += step) {
    for (int64_t column = 0; column < columns; column += simd.panel_columns) {
      Area target = panel(column);
      target.data += row * target.stride;
      target.rows = std::min(step, depth - row);
      copy_matrix(simd, source.from(row, column), target);
    }
  }
}

Area PackedMatrix::panel(int64_t column) const {
  const int64_t count = std::min(simd_.panel_columns, columns_ - column);
  return {memory_ + column * depth_, round_up(count, simd_.lanes), depth_, count};
}

void PackedMatrix::multiply(Operand left, Range depth, Range columns, Area output,
                            Operand start) const {
  std::array<const float*, most_rows> sources;
  for (int64_t row = 0; row < output.rows; ++row) {
    sources[row] = left.data + row * left.stride;
  }
  Epilogue epilogue{
      .output = output.data, .output_stride = output.stride, .residual_stride = start.stride};
  (start.stride == 0 ? epilogue.bias : epilogue.residual) = start.data;
  // Short sums round less, and their part of a panel stays in L1.
  const int64_t blocks = divide_up(depth.size(), block_depth);
  for (int64_t block = 0; block < blocks; ++block) {
    const Range part = part_of(depth.size(), blocks, block);
    Product product{.sources = sources.data(),
                    .offset = depth.first + part.first,
                    .rows = output.rows,
                    .depth = part.size()};
    for (int64_t column = columns.first; column < columns.last; column += simd_.panel_columns) {
      const Area weights = panel(column);
      product.weights = weights.data + product.offset * weights.stride;
      // Whole vectors are stored faster, where the output has room for them.
      product.columns = std::min(weights.stride, output.columns - column);
      product.epilogue = epilogue.from(0, column);
      simd_.multiply(product);
    }
    epilogue = {.output = output.data,
                .output_stride = output.stride,
                .residual = output.data,
                .residual_stride = output.stride};
  }
}

namespace {

// A block of the right side stays in L2 beside the rows that pass it.
constexpr int64_t block_depth = PackedMatrix::block_depth;
constexpr int64_t block_columns = 128;
constexpr int64_t block_floats = block_depth * block_columns;

class Batched {
 public:
  Batched(BatchedProduct product, const Target& target)
      : product_(std::move(product)),
        simd_(target.simd),
        row_parts_(divide_up(product_.sizes.rows, PackedMatrix::most_rows)),
        column_parts_(divide_up(product_.sizes.columns, block_columns)) {
    const int64_t wanted =
        divide_up<int64_t>(target.pool.threads(), product_.sizes.items * column_parts_);
    row_parts_ =
        std::max(row_parts_, std::min(wanted, divide_up(product_.sizes.rows, 2 * tile_rows)));
  }

  void operator()(const Buffers& buffers) const {
    const int64_t parts = row_parts_ * column_parts_;
    const ProductSizes& sizes = product_.sizes;
    const double cycles = sizes.flops() / simd_.multiplies_per_cycle;
    for_ranges(*buffers.pool, sizes.items * parts, cycles, [&](Range tasks, int thread) {
      for (int64_t task = tasks.first; task < tasks.last; ++task) {
        // Items that share rows of memory, as heads do, follow each other.
        const int64_t column = task % column_parts_ * block_columns;
        const int64_t item = task / column_parts_ % sizes.items;
        compute(buffers, item, part_of(sizes.rows, row_parts_, task / column_parts_ / sizes.items),
                {column, std::min(column + block_columns, sizes.columns)},
                buffers.thread_scratch(thread));
      }
    });
  }

 private:
  void compute(const Buffers& buffers, int64_t item, Range rows, Range columns,
               float* scratch) const {
    const Matrix left = Matrix::of(buffers.input<float>(0), product_.left, item);
    const Matrix right = Matrix::of(buffers.input<float>(1), product_.right, item);
    const int64_t stride = product_.output.strides[0];
    float* output = buffers.output<float>() + product_.output.start(item);
    const Area target{output + rows.first * stride + columns.first, stride, rows.size(),
                      columns.size()};
    const int64_t blocks = divide_up(product_.sizes.depth, block_depth);
    for (int64_t block = 0; block < blocks; ++block) {
      const Range depth = part_of(product_.sizes.depth, blocks, block);
      const Matrix part = left.from(rows.first, depth.first);
      Operand dense{part.data, part.row_stride};
      if (part.column_stride != 1) {
        copy_matrix(simd_, part, {scratch + block_floats, depth.size(), rows.size(), depth.size()});
        dense = {scratch + block_floats, depth.size()};
      }
      PackedMatrix(simd_, right.from(depth.first, columns.first), depth.size(), columns.size(),
                   scratch)
          .multiply(dense, {0, depth.size()}, {0, columns.size()}, target,
                    block == 0 ? Operand() : Operand{target.data, stride});
    }
  }

  BatchedProduct product_;
  const Simd& simd_;
  int64_t row_parts_;
  int64_t column_parts_;
};

Routine prepare(const Call& call, const Target& target) {
  const auto& product = std::any_cast<const BatchedProduct&>(call.operation().details);
  const int64_t floats = block_floats + PackedMatrix::most_rows * block_depth;
  return {Batched(product, target),
          "batched",
          {.thread_bytes = floats * sizeof(float)},
          product.sizes.flops()};
}

}  // namespace

const FastKernel batched_product{.layouts = standard_layouts, .prepare = prepare};

}  // namespace runoff::engine::cpu
