#include "engine/cpu/tiling.h"

namespace runoff::engine::cpu {
namespace {

constexpr int64_t line_floats = tensor_alignment / sizeof(float);

// An odd number of cache lines, so that the points of a tile fall into different sets.
int64_t spread(int64_t floats) {
  return (divide_up(floats, line_floats) | 1) * line_floats;
}

}  // namespace

WinogradForm winograd_form(const Convolution& problem) {
  if (problem.doubles_input) {
    return WinogradForm::doubled;
  }
  return problem.width.stride == 2 ? WinogradForm::strided : WinogradForm::plain;
}

TilePoints::TilePoints(const Convolution& problem, int64_t tile)
    : form(winograd_form(problem)),
      side(tile + divide_up(problem.width.kernel, problem.width.stride) - 1),
      count(side * side),
      channels(problem.channels * problem.height.stride * problem.width.stride) {
  for (int64_t point = 0; point < count; ++point) {
    const int64_t row = point / side;
    const int64_t column = point % side;
    used[point] = {0, channels};
    if (form == WinogradForm::doubled && (row == vanishing_point || column == vanishing_point)) {
      used[point] = {};
    } else if (form == WinogradForm::strided) {
      // See strided_phases: the last row and column of points need only the phases of two taps.
      const int64_t first = column == side - 1 ? 1 : 0;
      const int64_t last = row == side - 1 ? 2 : 4 - first;
      used[point] = {first * problem.channels, last * problem.channels};
    }
    used_count += used[point].size() > 0 ? 1 : 0;
    starts[point + 1] = starts[point] + used[point].size();
  }
}

Tiling::Tiling(const Convolution& problem, int64_t size, const Target& target)
    : tile(size),
      points(problem, tile),
      down{problem.height, tile, problem.doubles_input ? 2 : 1},
      across{problem.width, tile, down.growth},
      tiles_down(down.count()),
      tiles_across(across.count()),
      panels(problem, problem.batch * tiles_down * tiles_across, target) {
  // The transformed tiles should leave room in L2 for the weights that stream past. With many
  // channels they spill, since too few tiles for each weight would cost more.
  constexpr int64_t cache_bytes = int64_t{448} << 10U;
  constexpr int64_t least_tiles = 3 * tile_rows;
  const int64_t tile_bytes = (points.depth() + points.count * panels.widest()) * float_bytes;
  // For one vector of one point.
  const double transform_cycles = 3 + 0.5 * static_cast<double>(points.side);
  const auto vectors = [&](int64_t floats) {
    return static_cast<double>(divide_up(floats, target.simd.lanes));
  };
  const auto panel_floats = static_cast<double>(points.depth() * panels.widest());
  grid = {.rows = problem.batch * tiles_down * tiles_across,
          .panels = panels.count(),
          .max_rows =
              std::clamp(cache_bytes / tile_bytes / tile_rows * tile_rows, least_tiles, most_tiles),
          .pair_cycles = panel_floats / target.simd.multiplies_per_cycle +
                         transform_cycles * vectors(points.count * panels.widest()),
          .row_cycles = transform_cycles * vectors(points.depth()),
          .panel_bytes = panel_floats * float_bytes};
  split = split_grid(grid, target.pool.threads());

  constexpr int64_t warm_bytes = int64_t{8} << 20U;
  constexpr int64_t warm_rounds = 4;
  weights_stay_warm = split.panel_parts == 1 &&
                      split.tasks() >= warm_rounds * target.pool.threads() &&
                      points.depth() * panels.total_width() * float_bytes <= warm_bytes &&
                      problem.width.dilation == 1;

  const int64_t block = divide_up(grid.rows, split.row_parts);
  input_tile_stride = round_up(points.channels, target.simd.lanes);
  input_point_stride = spread(block * input_tile_stride);
  output_point_stride = spread(block * panels.widest());
}

}  // namespace runoff::engine::cpu
