#include "engine/passes/passes.h"

#include "engine/cpu/chain.h"

namespace runoff::engine {

void optimize(Program& program, const Target& target) {
  simplify(program);
  choose_fast_kernels(program);
  fuse(program);
  convolve_before_upsampling(program);
  assign_layouts(program);
  nest_channels(program);
  cpu::chain_convolutions(program, target);
  overwrite_operands(program);
  mark_rectified(program);
}

}  // namespace runoff::engine
