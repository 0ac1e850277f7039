#include "engine/cpu/split.h"

#include <limits>

#include "engine/cpu/simd.h"

namespace runoff::engine::cpu {
namespace {

// Fetching overlaps with arithmetic, but not perfectly.
double overlapped(double first, double second) {
  constexpr double exposed = 0.25;
  return std::max(first, second) + exposed * std::min(first, second);
}

double expected_cycles(const Grid& grid, const Split& split, int threads) {
  const int64_t rows = divide_up(grid.rows, split.row_parts);
  const auto panels = static_cast<double>(divide_up(grid.panels, split.panel_parts));
  // Each tile of rows costs some cycles beyond its own rows' worth.
  constexpr double tile_overhead_rows = 0.3;
  const double paid_rows = static_cast<double>(rows) +
                           tile_overhead_rows * static_cast<double>(divide_up(rows, tile_rows));
  const double arithmetic = paid_rows * panels * grid.pair_cycles;
  const double bytes = panels * grid.panel_bytes;

  // Between two runs the other layers push the weights out of every cache. So a thread's first
  // task reads them from memory, as do later ones that have other panels.
  const int64_t rounds = divide_up(split.tasks(), threads);
  const int64_t cold_rounds = std::min(rounds, split.panel_parts);
  const double cold = overlapped(arithmetic, bytes / memory_bytes_per_cycle);
  const double warm = overlapped(arithmetic, bytes / cache_bytes_per_cycle);
  return static_cast<double>(cold_rounds) * cold +
         static_cast<double>(rounds - cold_rounds) * warm +
         static_cast<double>(rounds * rows) * grid.row_cycles +
         (threads > 1 && split.tasks() > 1 ? fork_cycles : 0);
}

}  // namespace

Split split_grid(const Grid& grid, int threads) {
  const int64_t least_row_parts = divide_up(grid.rows, grid.max_rows);
  const int64_t most_row_parts = std::min(grid.rows, least_row_parts + 2 * threads);
  Split best{.cycles = std::numeric_limits<double>::infinity()};
  for (int64_t row_parts = least_row_parts; row_parts <= most_row_parts; ++row_parts) {
    for (int64_t panel_parts = 1; panel_parts <= std::min<int64_t>(grid.panels, threads);
         ++panel_parts) {
      Split split{row_parts, panel_parts};
      split.cycles = expected_cycles(grid, split, threads);
      if (split.cycles < best.cycles) {
        best = split;
      }
    }
  }
  return best;
}

}  // namespace runoff::engine::cpu
