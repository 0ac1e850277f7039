// The steps of an RNN, GRU or LSTM, with the product by the hidden state in vectors.
#include "engine/cpu/kernels.h"
#include "engine/cpu/simd.h"
#include "engine/ops/recurrent.h"

namespace runoff::engine::cpu {
namespace {

Routine prepare(const Call& call, const Target& target) {
  const auto mix = [&simd = target.simd](std::span<const float> factors, const float* matrix,
                                         int64_t stride, std::span<float> sums) {
    simd.mix_planes({matrix, stride}, factors, 0, {sums.data(), 0, 1, std::ssize(sums)});
  };
  return {ops::recurrence_kernel(call, mix), "recurrence", {call.operation().scratch_bytes}};
}

}  // namespace

const FastKernel recurrence{accepts_all, standard_layouts, prepare};

}  // namespace runoff::engine::cpu
