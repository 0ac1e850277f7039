#include "engine/passes/passes.h"

#include "engine/cpu/chain.h"

namespace runoff::engine {

void optimize(Program& program, const Target& target) {
  simplify(program);
  recognize_gelu(program);
  recognize_normalization(program);
  fuse_attention(program);
  batch_products(program);
  fuse_sampling(program);
  choose_fast_kernels(program);
  fuse(program);
  convolve_before_upsampling(program);
  assign_layouts(program);
  join_shuffles(program);
  nest_channels(program);
  cpu::chain_convolutions(program, target);
  overwrite_operands(program);
  mark_rectified(program);
}

}  // namespace runoff::engine
