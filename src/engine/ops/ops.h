// The operators, by the file that defines them. registry.cpp gives them their names.
#pragma once

#include "engine/operator.h"

namespace runoff::engine::ops {

// convolution.cpp
Binder conv;
// elementwise.cpp
Binder add, sub, mul, div, relu, sigmoid, tanh, cast;
// indexing.cpp
Binder concat, gather, slice, transpose;
// matrix.cpp
Binder gemm, matmul, matmul_integer;
// normalization.cpp
Binder batch_normalization, softmax;
// pooling.cpp
Binder average_pool, max_pool;
// reduction.cpp
Binder arg_max, global_average_pool, reduce_mean;
// reshaping.cpp
Binder flatten, identity, reshape, shape, squeeze, unsqueeze;

// What passes and fast kernels share with the definitions.

// Whether a BatchNormalization uses stored statistics, one for each channel.
bool normalizes_by_channel(const Node& node);
double normalization_epsilon(const Node& node);
// For each axis of a ReduceMean's input, whether it is averaged over.
std::vector<bool> reduced_axes(const Call& call);
// Copies the input so that output axis `i` is its axis `order[i]`.
Binding permute(const TensorType& input, const std::vector<size_t>& order);

}  // namespace runoff::engine::ops
