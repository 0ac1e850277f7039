// The kernel that pooling and depthwise convolution share: rows of the output, over the threads.
#pragma once

#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"

namespace runoff::engine::cpu {

// Where rows are too few for the threads, as when a whole image is pooled, channels are shared out
// too. A convolution's weights are laid out for all its channels at once.
inline int64_t channels_per_task(const WindowRow& window, int64_t rows, int64_t lanes,
                                 int threads) {
  if (window.weights != nullptr || rows >= threads) {
    return window.channels;
  }
  // As many as the kernel reduces at once.
  constexpr int64_t vectors = 4;
  return round_up(divide_up(window.channels, divide_up(threads, rows)), vectors * lanes);
}

// `first` describes the first row of the first image.
inline void slide(void (*reduce_row)(const WindowRow&), const WindowRow& first, int64_t batch,
                  int64_t lanes, ThreadPool& pool) {
  const int64_t rows = batch * first.height.output;
  const double cycles =
      static_cast<double>(rows * first.width.output * divide_up(first.channels, lanes)) *
      static_cast<double>(first.height.kernel * first.width.kernel) * 2;
  const int64_t image_floats = first.height.input * first.width.input * first.stride;
  const int64_t block = channels_per_task(first, rows, lanes, pool.threads());
  const int64_t blocks = divide_up(first.channels, block);
  for_ranges(pool, rows * blocks, cycles, [&](Range range) {
    WindowRow window = first;
    for (int64_t task = range.first; task < range.last; ++task) {
      const int64_t row = task / blocks;
      const int64_t channel = task % blocks * block;
      window.image = first.image + row / first.height.output * image_floats + channel;
      window.channels = std::min(block, first.channels - channel);
      window.row = row % first.height.output;
      window.epilogue = first.epilogue.from(row * first.width.output, channel);
      reduce_row(window);
    }
  });
}

}  // namespace runoff::engine::cpu
