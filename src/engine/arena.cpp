#include "engine/arena.h"

#include <algorithm>
#include <numeric>

#include "base/tensor.h"

namespace runoff::engine {

// The largest block goes first, and each takes the lowest gap that fits.
ArenaLayout lay_out(const std::vector<Block>& blocks) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t index) { return std::pair(~blocks[index].bytes, index); });

  struct Placed {
    size_t start, end;
    size_t first_step, last_step;
  };
  std::vector<Placed> placed;  // By start.
  ArenaLayout layout{std::vector<size_t>(blocks.size())};
  for (const size_t index : order) {
    const Block& block = blocks[index];
    const size_t bytes = round_up(block.bytes, tensor_alignment);
    size_t start = 0;
    for (const Placed& other : placed) {
      if (other.start >= start + bytes) {
        break;
      }
      if (other.first_step <= block.last_step && block.first_step <= other.last_step) {
        start = std::max(start, other.end);
      }
    }
    placed.insert(std::ranges::upper_bound(placed, start, {}, &Placed::start),
                  {start, start + bytes, block.first_step, block.last_step});
    layout.offsets[index] = start;
    layout.bytes = std::max(layout.bytes, start + bytes);
    if (layout.bytes > max_allocation_bytes) {
      throw InputError("a run with these shapes needs more than the limit of 64 GiB");
    }
  }
  return layout;
}

}  // namespace runoff::engine
