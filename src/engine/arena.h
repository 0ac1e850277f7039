// Places blocks in one stretch of memory, so that those alive at the same time never overlap.
#pragma once

#include <cstddef>
#include <vector>

namespace runoff::engine {

struct Block {
  size_t bytes = 0;
  // Both included.
  size_t first_step = 0;
  size_t last_step = 0;
};

struct ArenaLayout {
  std::vector<size_t> offsets;  // For each block; multiples of tensor_alignment.
  size_t bytes = 0;
};

ArenaLayout lay_out(const std::vector<Block>& blocks);

}  // namespace runoff::engine
