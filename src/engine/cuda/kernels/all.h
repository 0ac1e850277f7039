// Every kernel. Its function in the module has its name.
#pragma once

#include "engine/cuda/kernels/cores.h"
#include "engine/cuda/kernels/learning.h"
#include "engine/cuda/kernels/windows.h"

// clang-format off
#define RUNOFF_KERNELS(X) \
  X(Map) X(Copy) X(Gather) \
  X(SmallProduct) X(LargeProduct) X(Tf32Product) X(Fp16Product) X(ThinProduct) X(Finish) \
  X(Reduce) X(Softmax) X(Normalize) X(NormalizeBatch) X(BatchGradient) \
  X(Pool) X(Unpool) X(Resize) \
  X(DrawBatch) X(Augment) X(DropMask) X(Loss) X(Advance) X(Update) X(AddRows)
// clang-format on
