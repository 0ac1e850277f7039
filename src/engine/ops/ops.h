// The operators, by the file that defines them. registry.cpp gives them their names.
#pragma once

#include "engine/operator.h"

namespace runoff::engine::ops {

// convolution.cpp
Binder conv;
// elementwise.cpp
Binder add, sub, mul, div, relu, clip, sigmoid, tanh, cast;
// indexing.cpp
Binder concat, gather, slice, split, transpose;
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
// resize.cpp
Binder resize;

// What passes and fast kernels share with the definitions.

double normalization_epsilon(const Node& node);
// For each axis of a ReduceMean's input, whether it is averaged over.
std::vector<bool> reduced_axes(const Call& call);
// What a Relu, Clip, Sigmoid or Tanh applies. Nothing for another operator, or unknown bounds.
std::optional<Activation> activation_of(const Call& call);

}  // namespace runoff::engine::ops
