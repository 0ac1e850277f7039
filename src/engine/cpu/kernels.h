// The fast kernels, by the file that defines them. registry.cpp gives them their operators.
#pragma once

#include "engine/fast_kernel.h"

namespace runoff::engine::cpu {

// convolution.cpp
extern const FastKernel convolution;
// elementwise.cpp
extern const FastKernel activation, arithmetic;
// joining.cpp
extern const FastKernel joining;
// matrix.cpp
extern const FastKernel matrix_product;
// pooling.cpp
extern const FastKernel pooling;
// resize.cpp
extern const FastKernel resize;

}  // namespace runoff::engine::cpu
