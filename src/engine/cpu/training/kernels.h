// The fast kernels of training, by the file that defines them, and the passes that hand them out.
#pragma once

#include "engine/cpu/split.h"
#include "engine/cpu/training/loops.h"
#include "engine/fast_kernel.h"

namespace runoff::engine::cpu {

// propagation.cpp: Gemm, Conv and ConvTranspose by weights that change. Their result is
//   activation(product + bias + residual) * slope(the value in gate_slot).
// The details are the Activation whose slope that is.
extern const FastKernel propagation;
inline constexpr size_t gate_slot = residual_slot + 1;
// correlation.cpp: the gradients of their weights.
extern const FastKernel correlation;
// columns.cpp. The first takes a residual, and a clamp for its activation.
extern const FastKernel batch_normalization, batch_normalization_gradient, channel_sums;
// pointwise.cpp
extern const FastKernel gating, unpooling, gradient_norm, updating;

// For the operations that have no fast kernel yet.
void choose_training_kernels(Program& program);
// Moves residuals, activations and their gradients into the kernels above.
void fuse_training_kernels(Program& program);
// Lets a reference update, too, take its operands in the layout of its weights.
void keep_layouts_of_updates(Program& program);

// For kernels whose first inputs and first output are images.
template <size_t Count>
Layouts image_layouts(const Call& /*call*/) {
  return {std::vector(Count, Layout::channels_last), Layout::channels_last};
}

}  // namespace runoff::engine::cpu
