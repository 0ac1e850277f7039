// GridSample between the four nearest pixels, alone or as the heart of deformable attention.
#pragma once

#include "engine/ops/sampling.h"
#include "engine/strided.h"

namespace runoff::engine::cpu {

// The details of `weighted_sampling`, which for each item and query sums the samples of some
// points in each of several images.
struct WeightedSampling {
  struct Level {
    ops::GridSampling rule;
    int64_t height = 0;
    int64_t width = 0;
    int64_t points = 1;
    // [channel, row, column], with dense channels. If not set, the input is channels-last.
    std::optional<Stack> image;
    // [query, point, x and y].
    Stack grid;
  };

  int64_t items = 0;
  int64_t channels = 0;
  int64_t queries = 0;
  // The inputs are the image and the grid of each, and then any weights.
  std::vector<Level> levels;
  // [query, point of any level].
  std::optional<Stack> weights;
  // [channel, query], with dense channels. If not set, the output is channels-last.
  std::optional<Stack> output;
};

}  // namespace runoff::engine::cpu
