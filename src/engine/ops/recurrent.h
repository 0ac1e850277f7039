// The part of an RNN, GRU or LSTM that goes step by step, in one direction.
#pragma once

#include "engine/operator.h"

namespace runoff::engine::ops {

// Sets sums[column] to the sum over rows of factors[row] * matrix[row * stride + column].
template <class T>
using RowMixer = std::function<void(std::span<const T> factors, const T* matrix, int64_t stride,
                                    std::span<T> sums)>;

// For the internal operator Recurrence, in float32 and with a faster mixer.
Kernel recurrence_kernel(const Call& call, RowMixer<float> mix);

}  // namespace runoff::engine::ops
