// Where between a tensor and one number, as masks are applied.
#include "engine/cpu/kernels.h"
#include "engine/cpu/loops.h"
#include "engine/cpu/simd.h"
#include "engine/ops/axes.h"

namespace runoff::engine::cpu {
namespace {

size_t slot_of_number(const Call& call) {
  return element_count(call.shape(1)) == 1 ? 1 : 2;
}

bool accepts(const Call& call) {
  return element_count(call.shape(slot_of_number(call))) == 1;
}

Routine prepare(const Call& call, const Target& target) {
  const Shape& shape = call.output().type.shape;
  const size_t number = slot_of_number(call);
  const size_t tensor = 3 - number;
  const Loops loops(shape, {strides_of(shape), ops::broadcast_strides(call.shape(tensor), shape),
                            ops::broadcast_strides(call.shape(0), shape)});
  const Kernel kernel = [=, &simd = target.simd](const Buffers& buffers) {
    const Loops::Offsets down = loops.rows().strides;
    const Loops::Offsets across = loops.columns().strides;
    loops.each(*buffers.pool, [&](const Loops::Part& part) {
      const Area area{buffers.output<float>() + part.offsets[0], down[0], part.rows, part.columns};
      simd.copy({buffers.input<float>(tensor) + part.offsets[1], down[1], across[1] == 0}, area);
      simd.fill_where(buffers.input<uint8_t>(0) + part.offsets[2], {down[2], across[2]},
                      number == 1, *buffers.input<float>(number), area);
    });
  };
  return {kernel, "elementwise"};
}

}  // namespace

const FastKernel choice{accepts, standard_layouts, prepare};

}  // namespace runoff::engine::cpu
