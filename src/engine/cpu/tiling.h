// How Winograd's method cuts a convolution into tiles, points and tasks.
#pragma once

#include "engine/cpu/packing.h"

namespace runoff::engine::cpu {

WinogradForm winograd_form(const Convolution& problem);

// Along one axis. A dilated window sees only every so many pixels, so the outputs that are as far
// apart make up a tile.
struct TileAxis {
  ops::WindowAxis window;
  int64_t tile;
  // The outputs for each stored pixel: 2 if the input is doubled.
  int64_t growth;

  int64_t count() const {
    const int64_t span = tile * window.dilation;
    return window.output / span * window.dilation + std::min(window.output % span, window.dilation);
  }
  int64_t start(int64_t index) const {
    const int64_t dilation = window.dilation;
    return dilation == 1 ? index * tile : index / dilation * tile * dilation + index % dilation;
  }
  // The outputs of that tile that lie within the image.
  int64_t size_from(int64_t start) const {
    const int64_t rest = window.output - start;
    return rest >= tile * window.dilation ? tile : divide_up(rest, window.dilation);
  }

  // These count the input's pixels as they are stored. A tile reads `reach` of them.
  int64_t stored() const { return growth == 2 ? window.input / 2 : window.input; }
  int64_t reach() const {
    return ((growth == 2 ? tile / 2 : tile) - 1) * window.stride + window.kernel;
  }
  int64_t source(int64_t start, int64_t index) const {
    return window.source(growth == 2 ? start / 2 : start, index);
  }
  // What the tiles from `starts.first` up to `starts.last` read, if they are not dilated.
  Range sources(Range starts) const {
    return {source(starts.first, 0), source(starts.last - tile, reach())};
  }
};

// The points of a transformed tile, and the channels that each of them multiplies.
struct TilePoints {
  static constexpr int64_t most = 64;

  TilePoints(const Convolution& problem, int64_t tile);

  WinogradForm form;
  int64_t side;
  int64_t count;
  // The room at each point, and the part of it that is used. The others are known to give zero.
  int64_t channels;
  std::array<Range, most> used{};
  int64_t used_count = 0;
  // For each point, the channels that earlier ones use. For `count`, the packed floats of a filter.
  std::array<int64_t, most + 1> starts{};

  int64_t depth() const { return starts[count]; }
};

struct Tiling {
  static constexpr int64_t most_tiles = 10 * tile_rows;

  Tiling(const Convolution& problem, int64_t size, const Target& target);

  int64_t tile;
  TilePoints points;
  TileAxis down, across;
  int64_t tiles_down;
  int64_t tiles_across;
  Panels panels;
  Grid grid;
  Split split;
  // Then the products fetch pixels ahead instead of weights.
  bool weights_stay_warm;
  // Scratch holds transformed inputs and then products, both as [point][tile][channel].
  int64_t input_tile_stride;
  int64_t input_point_stride;
  int64_t output_point_stride;
};

}  // namespace runoff::engine::cpu
