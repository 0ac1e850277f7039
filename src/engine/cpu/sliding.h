// The kernel that pooling and depthwise convolution share: rows of the output, over the threads.
#pragma once

#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"

namespace runoff::engine::cpu {

// `first` describes the first row of the first image.
inline void slide(void (*reduce_row)(const WindowRow&), const WindowRow& first, int64_t batch,
                  int64_t lanes, ThreadPool& pool) {
  const int64_t rows = batch * first.height.output;
  const double cycles =
      static_cast<double>(rows * first.width.output * divide_up(first.channels, lanes)) *
      static_cast<double>(first.height.kernel * first.width.kernel) * 2;
  const int64_t image_floats = first.height.input * first.width.input * first.stride;
  for_ranges(pool, rows, cycles, [&](Range range) {
    WindowRow window = first;
    for (int64_t row = range.first; row < range.last; ++row) {
      window.image = first.image + row / first.height.output * image_floats;
      window.row = row % first.height.output;
      window.epilogue = first.epilogue.from(row * first.width.output, 0);
      reduce_row(window);
    }
  });
}

}  // namespace runoff::engine::cpu
