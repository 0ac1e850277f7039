// The fast kernels, by the file that defines them. registry.cpp gives them their operators.
#pragma once

#include "engine/fast_kernel.h"

namespace runoff::engine::cpu {

// convolution.cpp
extern const FastKernel convolution;
// copy.cpp
extern const FastKernel joining, pad, selection;
// elementwise.cpp
extern const FastKernel activation, arithmetic;
// matrix.cpp
extern const FastKernel matrix_product;
// planar.cpp
extern const FastKernel planar_convolution;
// pooling.cpp
extern const FastKernel pooling;
// resize.cpp
extern const FastKernel doubling, resize;
// softmax.cpp
extern const FastKernel softmax;
// transposed.cpp
extern const FastKernel transposed_convolution;

}  // namespace runoff::engine::cpu
