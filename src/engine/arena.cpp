#include "engine/arena.h"

#include <algorithm>
#include <numeric>

#include "base/tensor.h"

namespace runoff::engine {

namespace {

// Each block in turn takes the lowest gap that fits.
ArenaLayout place_in_order(const std::vector<Block>& blocks, const std::vector<size_t>& order) {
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
      break;
    }
  }
  return layout;
}

}  // namespace

// The largest blocks go first. That can strand a long-lived one above them all, so in a large
// arena the block at the top is moved to the front, again and again, and the best layout is kept.
ArenaLayout lay_out(const std::vector<Block>& blocks) {
  constexpr size_t large_bytes = size_t{32} << 20U;
  constexpr int retries = 32;
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t index) { return std::pair(~blocks[index].bytes, index); });
  ArenaLayout best = place_in_order(blocks, order);
  if (best.bytes > max_allocation_bytes) {
    throw InputError("a run with these shapes needs more than the limit of 64 GiB");
  }
  ArenaLayout last = best;
  for (int retry = 0; retry < retries && best.bytes > large_bytes; ++retry) {
    const auto top = std::ranges::max_element(
        order, {}, [&](size_t index) { return last.offsets[index] + blocks[index].bytes; });
    std::rotate(order.begin(), top, top + 1);
    last = place_in_order(blocks, order);
    if (last.bytes < best.bytes) {
      best = last;
    }
  }
  return best;
}

}  // namespace runoff::engine
