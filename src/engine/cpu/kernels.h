// The fast kernels, by the file that defines them. registry.cpp gives them their operators, or a
// pass hands them an operation with its details.
#pragma once

#include "engine/fast_kernel.h"

namespace runoff::engine::cpu {

// For kernels that have no conditions or wishes.
inline bool accepts_all(const Call& /*call*/) {
  return true;
}
inline Layouts standard_layouts(const Call& /*call*/) {
  return {};
}

// attention.cpp
extern const FastKernel attention;
// batched.cpp
extern const FastKernel batched_product;
// choice.cpp
extern const FastKernel choice;
// convolution.cpp
extern const FastKernel convolution;
// copy.cpp
extern const FastKernel joining, pad, selection;
// elementwise.cpp
extern const FastKernel activation, arithmetic;
// matrix.cpp
extern const FastKernel matrix_product;
// normalization.cpp
extern const FastKernel normalization;
// planar.cpp
extern const FastKernel planar_convolution;
// pooling.cpp
extern const FastKernel pooling;
// recurrence.cpp
extern const FastKernel recurrence;
// reduction.cpp
extern const FastKernel reduction;
// resize.cpp
extern const FastKernel doubling, resize;
// sampling.cpp
extern const FastKernel weighted_sampling;
// shuffle.cpp
extern const FastKernel shuffle;
// softmax.cpp
extern const FastKernel softmax;
// transposed.cpp
extern const FastKernel transposed_convolution;

}  // namespace runoff::engine::cpu
