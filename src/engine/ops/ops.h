// The operators, by the file that defines them. registry.cpp gives them their names.
#pragma once

#include "engine/operator.h"
#include "engine/ops/axes.h"

namespace runoff::engine::ops {

// convolution.cpp
Binder conv, conv_transpose;
// elementwise.cpp
Binder add, sub, mul, div, mod, max, min, pow, prelu;
// generation.cpp
Binder constant_of_shape, range;
// indexing.cpp. `select` is Expand, Slice and Transpose.
Binder concat, gather, select, split;
// logic.cpp
Binder equal, less, less_or_equal, greater, greater_or_equal;
Binder logical_and, logical_or, logical_not, where;
// matrix.cpp
Binder gemm, matmul, matmul_integer;
// normalization.cpp
Binder batch_normalization, softmax;
// padding.cpp
Binder pad;
// pooling.cpp
Binder average_pool, max_pool;
// reduction.cpp
Binder arg_max, global_average_pool, global_max_pool;
Binder reduce_max, reduce_mean, reduce_min, reduce_prod, reduce_sum;
// reshaping.cpp
Binder dropout, flatten, identity, reshape, shape, squeeze, unsqueeze;
// resize.cpp
Binder resize;
// unary.cpp
Binder relu, clip, sigmoid, tanh, swish, hard_sigmoid, hard_swish, leaky_relu;
Binder abs, neg, floor, ceil, sqrt, reciprocal, exp, log, erf, cast, cast_like;

// What passes and fast kernels share with the definitions.

double normalization_epsilon(const Node& node);
// The axis that a Softmax runs along.
AxisSplit softmax_lines(const Call& call);
// For each axis of the input of a ReduceMean or one of its kin, whether it is reduced.
std::vector<bool> reduced_axes(const Call& call);
// Nothing for an operator that is no Activation, or whose parameters are computed in the run.
std::optional<Activation> activation_of(const Call& call);

}  // namespace runoff::engine::ops
