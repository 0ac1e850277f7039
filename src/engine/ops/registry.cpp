// Every operator that the engine has.
#include <algorithm>
#include <array>
#include <limits>

#include "engine/ops/ops.h"

namespace runoff::engine {
namespace {

constexpr size_t variadic = std::numeric_limits<size_t>::max();

// Name, first opset, most inputs, definition.
constexpr auto operators = std::to_array<Operator>({
    {"Add", 7, 2, ops::add},
    {"ArgMax", 1, 1, ops::arg_max},
    {"AveragePool", 1, 1, ops::average_pool},
    {"BatchNormalization", 7, 5, ops::batch_normalization},
    {"Cast", 6, 1, ops::cast},
    {"Clip", 6, 3, ops::clip},
    {"Concat", 4, variadic, ops::concat},
    {"Conv", 1, 3, ops::conv},
    {"Div", 7, 2, ops::div},
    {"Flatten", 1, 1, ops::flatten},
    {"Gather", 1, 2, ops::gather},
    {"Gemm", 7, 3, ops::gemm},
    {"GlobalAveragePool", 1, 1, ops::global_average_pool},
    {"Identity", 1, 1, ops::identity},
    {"MatMul", 1, 2, ops::matmul},
    {"MatMulInteger", 10, 4, ops::matmul_integer},
    {"MaxPool", 1, 1, ops::max_pool},
    {"Mul", 7, 2, ops::mul},
    {"ReduceMean", 1, 2, ops::reduce_mean},
    {"Relu", 1, 1, ops::relu},
    {"Reshape", 5, 2, ops::reshape},
    {"Resize", 10, 4, ops::resize},
    {"Shape", 1, 1, ops::shape},
    {"Sigmoid", 1, 1, ops::sigmoid},
    {"Slice", 1, 5, ops::slice},
    {"Softmax", 1, 1, ops::softmax},
    {"Split", 2, 2, ops::split},
    {"Squeeze", 1, 2, ops::squeeze},
    {"Sub", 7, 2, ops::sub},
    {"Tanh", 1, 1, ops::tanh},
    {"Transpose", 1, 1, ops::transpose},
    {"Unsqueeze", 1, 2, ops::unsqueeze},
});

}  // namespace

const Operator* find_operator(const Node& node) {
  const auto found = std::ranges::find(operators, node.op_type, &Operator::name);
  return found == operators.end() || !node.domain.empty() ? nullptr : &*found;
}

}  // namespace runoff::engine
