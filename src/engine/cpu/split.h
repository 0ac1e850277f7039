// How a step's work is cut into tasks, and the cost model's picture of a core.
//
// Costs are in cycles of a typical core. They are constants and not measurements, so that a model
// gets the same plan, and the same results, in every process.
#pragma once

#include <algorithm>

#include "engine/ops/window.h"
#include "engine/thread_pool.h"

namespace runoff::engine::cpu {

using ops::Range;

inline constexpr int64_t float_bytes = sizeof(float);

// To hand tasks to spinning threads and to learn that they are done.
inline constexpr double fork_cycles = 6000;
// What one core draws from main memory, and from the cache that it shares with others.
inline constexpr double memory_bytes_per_cycle = 5;
inline constexpr double cache_bytes_per_cycle = 14;

// To copy a float.
inline constexpr double copy_cycles = 0.5;

// Part `index` of `parts` nearly equal parts of `count` items.
inline Range part_of(int64_t count, int64_t parts, int64_t index) {
  const auto boundary = [&](int64_t part) {
    return count / parts * part + std::min(part, count % parts);
  };
  return {boundary(index), boundary(index + 1)};
}

// For items that count on through lines of `length`: calls work(line, part of that line).
template <class Work>
void for_each_line(Range items, int64_t length, const Work& work) {
  for (int64_t line = items.first / length; line * length < items.last; ++line) {
    const int64_t start = line * length;
    work(line,
         Range{std::max<int64_t>(items.first - start, 0), std::min(items.last - start, length)});
  }
}

// Calls work(range), or work(range, thread), on parts of `count` items, on as many threads as the
// work is worth.
template <class Work>
void for_ranges(ThreadPool& pool, int64_t count, double cycles, const Work& work) {
  // More parts than threads, so that a thread that falls behind can be helped.
  constexpr int64_t parts_per_thread = 4;
  const int64_t most = std::min(count, pool.threads() == 1 ? 1 : pool.threads() * parts_per_thread);
  const auto parts =
      static_cast<int64_t>(std::clamp(cycles / fork_cycles, 1.0, static_cast<double>(most)));
  pool.run(parts, [&](int64_t part, [[maybe_unused]] int thread) {
    if constexpr (std::is_invocable_v<Work, Range>) {
      work(part_of(count, parts, part));
    } else {
      work(part_of(count, parts, part), thread);
    }
  });
}

// Work in two dimensions: each row (a pixel or a tile) meets each panel of weights.
struct Grid {
  int64_t rows = 0;
  int64_t panels = 0;
  // The most rows that a task can keep in its cache.
  int64_t max_rows = 0;
  // The cycles that a task spends for each pair of a row and a panel, and besides for each row.
  double pair_cycles = 0;
  double row_cycles = 0;
  double panel_bytes = 0;
};

struct Split {
  int64_t row_parts = 1;
  int64_t panel_parts = 1;
  // Until the last thread is done.
  double cycles = 0;

  int64_t tasks() const { return row_parts * panel_parts; }
  Range rows(const Grid& grid, int64_t task) const {
    return part_of(grid.rows, row_parts, task / panel_parts);
  }
  Range panels(const Grid& grid, int64_t task) const {
    return part_of(grid.panels, panel_parts, task % panel_parts);
  }
};

// The split that is expected to finish first.
Split split_grid(const Grid& grid, int threads);

}  // namespace runoff::engine::cpu
