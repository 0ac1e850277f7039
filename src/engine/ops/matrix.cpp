// Matrix products.
#include "engine/ops/numeric.h"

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

// A layer, whose weights can be packed, stays as it is. Other uses become a MatMul. From opset 29
// on, their left operand may have any rank.
Ids gemm_of_any_rank(const Call& call, Builder& builder) {
  const size_t rank = call.shape(0).size();
  const bool is_layer = call.input(1).constant && !call.flag("transA") &&
                        (!call.has(2) || (call.input(2).constant &&
                                          (call.shape(2).size() < 2 || call.shape(2)[0] == 1)));
  if (rank == 2 && is_floating(call.dtype(0)) && is_layer) {
    return {};
  }
  call.require_rank(1, 2);
  const auto factor = [&](ValueId value, std::string_view name) {
    const double number = call.real(name, 1);
    if (!is_floating(call.dtype(0)) && number != std::trunc(number)) {
      throw UnsupportedError("integers are implemented with a whole {} only", name);
    }
    return number == 1 ? value : builder.with_number("Mul", value, number);
  };
  ValueId left = call.id(0);
  if (call.flag("transA") && rank >= 2) {
    Shape order = axis_range(0, rank);
    std::swap(order[rank - 2], order[rank - 1]);
    left = builder.transpose(left, order);
  }
  const ValueId right = call.flag("transB") ? builder.transpose(call.id(1), {1, 0}) : call.id(1);
  const ValueId product = factor(builder.emit("MatMul", {left, right}), "alpha");
  if (!call.has(2) || call.real("beta", 1) == 0) {
    return {product};
  }
  return {builder.emit(
      "Add", {product, builder.expand(factor(call.id(2), "beta"), builder.shape(product))})};
}

Binding gemm(const Call& call) {
  const Shape& left = call.shape(0);
  const Shape& right = call.shape(1);
  call.require_rank(1, 2);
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

// By Gaussian elimination with partial pivoting, which uses up the matrix.
double eliminate(double* matrix, int64_t size) {
  const auto row_at = [&](int64_t row) { return matrix + row * size; };
  double product = 1;
  for (int64_t column = 0; column < size && product != 0; ++column) {
    int64_t best = column;
    for (int64_t row = column + 1; row < size; ++row) {
      best = std::abs(row_at(row)[column]) > std::abs(row_at(best)[column]) ? row : best;
    }
    if (best != column) {
      std::swap_ranges(row_at(best), row_at(best + 1), row_at(column));
      product = -product;
    }
    const double* pivot = row_at(column);
    product *= pivot[column];
    for (int64_t row = column + 1; row < size; ++row) {
      const double factor = row_at(row)[column] / pivot[column];
      for (int64_t at = column; at < size; ++at) {
        row_at(row)[at] -= factor * pivot[at];
      }
    }
  }
  return product;
}

Binding determinant(const Call& call) {
  const Shape& shape = call.shape(0);
  if (shape.size() < 2 || shape.back() != shape[shape.size() - 2]) {
    throw InputError("shape {} does not end in a square", shape_text(shape));
  }
  const int64_t size = shape.back();
  const Shape batch = sizes_of(shape, 0, shape.size() - 2);
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [size, count = element_count(batch)](const Buffers& buffers) {
      auto* matrix = buffers.shared_scratch<double>();
      for (int64_t index = 0; index < count; ++index) {
        std::copy_n(buffers.input<T>(0) + index * size * size, size * size, matrix);
        buffers.output<T>()[index] = static_cast<T>(eliminate(matrix, size));
      }
    };
  });
  return {.outputs = {{call.dtype(0), batch}},
          .kernel = std::move(kernel),
          .scratch_bytes = size * size * sizeof(double)};
}

}  // namespace

Operators matrix_operators() {
  return {
      {"Det", 11, 1, determinant},
      {"Gemm", 7, 3, {gemm_of_any_rank, gemm}},
      {"MatMul", 1, 2, matmul},
  };
}

}  // namespace runoff::engine::ops
