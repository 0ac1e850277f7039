// Matrix products.
#include "base/strided.h"
#include "engine/ops/axes.h"
#include "engine/ops/numeric.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {
namespace {

void require_same_depth(const Call& call, int64_t left, int64_t right) {
  if (left != right) {
    throw InputError("shapes {} and {} cannot be multiplied", shape_text(call.shape(0)),
                     shape_text(call.shape(1)));
  }
}

// NumPy's matmul: leading axes broadcast, and a vector stands for one row or one column.
struct BatchedProduct {
  Shape output;
  int64_t depth;
  int64_t columns;
  // For each output element, where its row and its column start.
  StridedWalk<2> walk;
};

BatchedProduct batched_product(const Call& call) {
  Shape left = call.shape(0);
  Shape right = call.shape(1);
  if (left.empty() || right.empty()) {
    throw InputError("a scalar is not a matrix");
  }
  const bool left_is_vector = left.size() == 1;
  const bool right_is_vector = right.size() == 1;
  if (left_is_vector) {
    left.insert(left.begin(), 1);
  }
  if (right_is_vector) {
    right.push_back(1);
  }
  const int64_t rows = left[left.size() - 2];
  const int64_t depth = left.back();
  const int64_t columns = right.back();
  require_same_depth(call, depth, right[right.size() - 2]);

  const Shape batch =
      broadcast_shapes({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  const auto batch_of = [&](int64_t height, int64_t width) {
    Shape sizes = batch;
    sizes.insert(sizes.end(), {height, width});
    return sizes;
  };
  Shape left_strides = broadcast_strides(left, batch_of(rows, depth));
  Shape right_strides = broadcast_strides(right, batch_of(depth, columns));
  left_strides[batch.size() + 1] = 0;
  right_strides[batch.size()] = 0;

  Shape output = batch;
  if (!left_is_vector) {
    output.push_back(rows);
  }
  if (!right_is_vector) {
    output.push_back(columns);
  }
  return {output, depth, columns, {batch_of(rows, columns), {left_strides, right_strides}}};
}

// An 8-bit operand of MatMulInteger, less its zero point.
struct Quantized {
  size_t slot;
  bool is_signed;
  int64_t zero_points;  // 1 for the whole tensor, else one for each row or column.

  int64_t at(const Buffers& buffers, int64_t index, int64_t line) const {
    const int64_t zero = buffers.input<uint8_t>(slot + 2) == nullptr
                             ? 0
                             : read(buffers, slot + 2, line % zero_points);
    return read(buffers, slot, index) - zero;
  }

  int64_t read(const Buffers& buffers, size_t from, int64_t index) const {
    return is_signed ? convert<int64_t>(buffers.input<int8_t>(from)[index])
                     : convert<int64_t>(buffers.input<uint8_t>(from)[index]);
  }
};

// `line_axis` counts from the end: the left operand has rows, and the right one has columns.
Quantized quantized_operand(const Call& call, size_t slot, size_t line_axis) {
  const DType dtype = call.dtype(slot);
  if (dtype != DType::int8 && dtype != DType::uint8) {
    throw InputError("input {} must be int8 or uint8, not {}", slot, dtype_name(dtype));
  }
  Quantized operand{slot, dtype == DType::int8, 1};
  if (!call.has(slot + 2)) {
    return operand;
  }
  const TensorType& zero = call.type(slot + 2);
  if (zero.dtype != dtype) {
    throw InputError("the zero point of input {} must be {}", slot, dtype_name(dtype));
  }
  const Shape& sizes = call.shape(slot);
  const int64_t lines = sizes.size() < 2 ? 1 : sizes[sizes.size() - line_axis];
  operand.zero_points = element_count(zero.shape);
  if (operand.zero_points != 1 && zero.shape != Shape{lines}) {
    throw UnsupportedError("zero points of shape {} are not implemented", shape_text(zero.shape));
  }
  return operand;
}

}  // namespace

Binding matmul(const Call& call) {
  const BatchedProduct product = batched_product(call);
  Kernel kernel = for_number(call.common_dtype(), [&]<class T>(T) {
    return [product](const Buffers& buffers) {
      product.walk.each([&](int64_t index, const auto& offsets) {
        Sum<T> sum = 0;
        for (int64_t step = 0; step < product.depth; ++step) {
          sum += convert<Sum<T>>(buffers.input<T>(0)[offsets[0] + step]) *
                 convert<Sum<T>>(buffers.input<T>(1)[offsets[1] + step * product.columns]);
        }
        buffers.output<T>()[index] = convert<T>(sum);
      });
    };
  });
  return {{{call.dtype(0), product.output}}, std::move(kernel)};
}

Binding matmul_integer(const Call& call) {
  const BatchedProduct product = batched_product(call);
  const Quantized left = quantized_operand(call, 0, 2);
  const Quantized right = quantized_operand(call, 1, 1);
  return {{{DType::int32, product.output}}, [product, left, right](const Buffers& buffers) {
            product.walk.each([&](int64_t index, const auto& offsets) {
              int64_t sum = 0;
              for (int64_t step = 0; step < product.depth; ++step) {
                sum += left.at(buffers, offsets[0] + step, index / product.columns) *
                       right.at(buffers, offsets[1] + step * product.columns, index);
              }
              buffers.output<int32_t>()[index] = static_cast<int32_t>(sum);
            });
          }};
}

Binding gemm(const Call& call) {
  const Shape& left = call.shape(0);
  const Shape& right = call.shape(1);
  if (left.size() != 2 || right.size() != 2) {
    throw InputError("shapes {} and {} are not both matrices", shape_text(left), shape_text(right));
  }
  const size_t row_axis = call.flag("transA") ? 1 : 0;
  const size_t column_axis = call.flag("transB") ? 0 : 1;
  const int64_t depth = left[1 - row_axis];
  require_same_depth(call, depth, right[1 - column_axis]);
  const Shape output{left[row_axis], right[column_axis]};
  const int64_t left_step = strides_of(left)[1 - row_axis];
  const int64_t right_step = strides_of(right)[1 - column_axis];
  const StridedWalk<3> walk(
      output, {Shape{strides_of(left)[row_axis], 0}, Shape{0, strides_of(right)[column_axis]},
               broadcast_strides(call.has(2) ? call.shape(2) : Shape(), output)});
  const double alpha = call.node().get("alpha", 1.0F);
  const double beta = call.node().get("beta", 1.0F);

  Kernel kernel = for_floating(call.common_dtype(), [&]<class T>(T) {
    return [=](const Buffers& buffers) {
      const T* bias = beta == 0 ? nullptr : buffers.input<T>(2);
      walk.each([&](int64_t index, const auto& offsets) {
        double sum = 0;
        for (int64_t step = 0; step < depth; ++step) {
          sum += convert<double>(buffers.input<T>(0)[offsets[0] + step * left_step]) *
                 convert<double>(buffers.input<T>(1)[offsets[1] + step * right_step]);
        }
        const double offset = bias == nullptr ? 0 : beta * convert<double>(bias[offsets[2]]);
        buffers.output<T>()[index] = convert<T>(alpha * sum + offset);
      });
    };
  });
  return {{{call.dtype(0), output}}, std::move(kernel)};
}

}  // namespace runoff::engine::ops
