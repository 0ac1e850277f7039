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
    {"Abs", 6, 1, ops::abs},
    {"Add", 7, 2, ops::add},
    {"And", 7, 2, ops::logical_and},
    {"ArgMax", 1, 1, ops::arg_max},
    {"AveragePool", 1, 1, ops::average_pool},
    {"BatchNormalization", 7, 5, ops::batch_normalization},
    {"Cast", 6, 1, ops::cast},
    {"CastLike", 15, 2, ops::cast_like},
    {"Ceil", 6, 1, ops::ceil},
    {"Clip", 6, 3, ops::clip},
    {"Concat", 4, variadic, ops::concat},
    {"ConstantOfShape", 9, 1, ops::constant_of_shape},
    {"Conv", 1, 3, ops::conv},
    {"ConvTranspose", 1, 3, ops::conv_transpose},
    {"Div", 7, 2, ops::div},
    {"Dropout", 7, 3, ops::dropout},
    {"Equal", 7, 2, ops::equal},
    {"Erf", 9, 1, ops::erf},
    {"Exp", 6, 1, ops::exp},
    {"Expand", 8, 2, ops::select},
    {"Flatten", 1, 1, ops::flatten},
    {"Floor", 6, 1, ops::floor},
    {"Gather", 1, 2, ops::gather},
    {"Gemm", 7, 3, ops::gemm},
    {"GlobalAveragePool", 1, 1, ops::global_average_pool},
    {"GlobalMaxPool", 1, 1, ops::global_max_pool},
    {"Greater", 7, 2, ops::greater},
    {"GreaterOrEqual", 12, 2, ops::greater_or_equal},
    {"HardSigmoid", 6, 1, ops::hard_sigmoid},
    {"HardSwish", 14, 1, ops::hard_swish},
    {"Identity", 1, 1, ops::identity},
    {"LeakyRelu", 6, 1, ops::leaky_relu},
    {"Less", 7, 2, ops::less},
    {"LessOrEqual", 12, 2, ops::less_or_equal},
    {"Log", 6, 1, ops::log},
    {"MatMul", 1, 2, ops::matmul},
    {"MatMulInteger", 10, 4, ops::matmul_integer},
    {"Max", 6, variadic, ops::max},
    {"MaxPool", 1, 1, ops::max_pool},
    {"Min", 6, variadic, ops::min},
    {"Mod", 10, 2, ops::mod},
    {"Mul", 7, 2, ops::mul},
    {"Neg", 6, 1, ops::neg},
    {"Not", 1, 1, ops::logical_not},
    {"Or", 7, 2, ops::logical_or},
    {"PRelu", 7, 2, ops::prelu},
    {"Pad", 2, 4, ops::pad},
    {"Pow", 7, 2, ops::pow},
    {"Range", 11, 3, ops::range},
    {"Reciprocal", 6, 1, ops::reciprocal},
    {"ReduceMax", 1, 2, ops::reduce_max},
    {"ReduceMean", 1, 2, ops::reduce_mean},
    {"ReduceMin", 1, 2, ops::reduce_min},
    {"ReduceProd", 1, 2, ops::reduce_prod},
    {"ReduceSum", 1, 2, ops::reduce_sum},
    {"Relu", 1, 1, ops::relu},
    {"Reshape", 5, 2, ops::reshape},
    {"Resize", 10, 4, ops::resize},
    {"Shape", 1, 1, ops::shape},
    {"Sigmoid", 1, 1, ops::sigmoid},
    {"Slice", 1, 5, ops::select},
    {"Softmax", 1, 1, ops::softmax},
    {"Split", 2, 2, ops::split},
    {"Sqrt", 6, 1, ops::sqrt},
    {"Squeeze", 1, 2, ops::squeeze},
    {"Sub", 7, 2, ops::sub},
    {"Swish", 24, 1, ops::swish},
    {"Tanh", 1, 1, ops::tanh},
    {"Transpose", 1, 1, ops::select},
    {"Unsqueeze", 1, 2, ops::unsqueeze},
    {"Upsample", 9, 2, ops::resize},
    {"Where", 9, 3, ops::where},
});

}  // namespace

const Operator* find_operator(std::string_view name) {
  const auto found = std::ranges::find(operators, name, &Operator::name);
  return found == operators.end() ? nullptr : &*found;
}

const Operator* find_operator(const Node& node) {
  return node.domain.empty() ? find_operator(node.op_type) : nullptr;
}

}  // namespace runoff::engine
