#include "engine/arena.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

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

// The stretches of an arena that are not in use. The last one has no end.
class FreeSpace {
 public:
  // From the smallest that fits.
  size_t take(size_t bytes) {
    const auto found = by_size_.lower_bound({bytes, 0});
    if (found == by_size_.end()) {
      return std::exchange(top_, top_ + bytes);
    }
    const auto [size, start] = *found;
    remove(start);
    if (size > bytes) {
      insert(start + bytes, size - bytes);
    }
    return start;
  }

  void give_back(size_t start, size_t bytes) {
    if (by_start_.contains(start + bytes)) {
      bytes += remove(start + bytes);
    }
    if (const auto next = by_start_.lower_bound(start); next != by_start_.begin()) {
      if (const auto [before, size] = *std::prev(next); before + size == start) {
        start = before;
        bytes += remove(before);
      }
    }
    if (start + bytes == top_) {
      top_ = start;
    } else {
      insert(start, bytes);
    }
  }

 private:
  void insert(size_t start, size_t bytes) {
    by_start_[start] = bytes;
    by_size_.emplace(bytes, start);
  }

  size_t remove(size_t start) {
    const size_t bytes = by_start_.extract(start).mapped();
    by_size_.erase({bytes, start});
    return bytes;
  }

  std::map<size_t, size_t> by_start_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t top_ = 0;
};

// As an allocator would, step by step. It wastes a little more, and takes n log n time.
ArenaLayout place_in_time(const std::vector<Block>& blocks, std::vector<size_t> order) {
  std::ranges::sort(order, {},
                    [&](size_t index) { return std::pair(blocks[index].first_step, index); });
  const auto bytes_of = [&](size_t index) {
    return round_up(blocks[index].bytes, tensor_alignment);
  };
  ArenaLayout layout{std::vector<size_t>(blocks.size())};
  FreeSpace space;
  std::multimap<size_t, size_t> alive;  // By last step.
  for (const size_t index : order) {
    while (!alive.empty() && alive.begin()->first < blocks[index].first_step) {
      const size_t dead = alive.extract(alive.begin()).mapped();
      space.give_back(layout.offsets[dead], bytes_of(dead));
    }
    layout.offsets[index] = space.take(bytes_of(index));
    layout.bytes = std::max(layout.bytes, layout.offsets[index] + bytes_of(index));
    alive.emplace(blocks[index].last_step, index);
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
  std::erase_if(order, [&](size_t index) { return blocks[index].bytes == 0; });
  // Placing by size takes time for the square of their number.
  constexpr size_t most_by_size = 4096;
  const bool are_few = order.size() <= most_by_size;
  std::ranges::sort(order, {},
                    [&](size_t index) { return std::pair(~blocks[index].bytes, index); });
  ArenaLayout best = are_few ? place_in_order(blocks, order) : place_in_time(blocks, order);
  if (best.bytes > max_allocation_bytes) {
    throw InputError("a run with these shapes needs more than the limit of 64 GiB");
  }
  ArenaLayout last = best;
  for (int retry = 0; are_few && retry < retries && best.bytes > large_bytes; ++retry) {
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
