// Normalize, which is under layer, RMS, group and instance normalisation.
#include "engine/cpu/kernels.h"
#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cpu {
namespace {

Routine prepare(const Call& call, const Target& target) {
  const int64_t size = call.integer("size", 0);
  const int64_t count = element_count(call.shape(0));
  const Normalization shared{
      .centres = call.flag("centres"),
      .epsilon = static_cast<float>(ops::normalization_epsilon(call.node()))};
  const Kernel kernel = [=, &simd = target.simd](const Buffers& buffers) {
    Normalization rule = shared;
    rule.scale = buffers.input<float>(1);
    rule.bias = buffers.input<float>(2);
    for_ranges(*buffers.pool, count / size, static_cast<double>(count), [&](Range rows) {
      simd.normalize(buffers.input<float>(0) + rows.first * size, rule,
                     {buffers.output<float>() + rows.first * size, size, rows.size(), size});
    });
  };
  return {kernel, "normalize"};
}

}  // namespace

const FastKernel normalization{accepts_all, standard_layouts, prepare};

}  // namespace runoff::engine::cpu
