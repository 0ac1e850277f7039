// Pooling, its gradient, and resizing, on planes of an image.
#pragma once

#include "engine/cuda/kernels/elementwise.h"

namespace runoff::engine::cuda {

struct PoolAxis {
  Divisor input, output;
  int64_t kernel, stride, dilation, pad_before, pad_after;

  RUNOFF_DEVICE int64_t source(int64_t at, int64_t tap) const {
    return at * stride + tap * dilation - pad_before;
  }
  RUNOFF_DEVICE bool holds(int64_t position) const {
    return position >= 0 && position < input.size;
  }
  RUNOFF_DEVICE float count_taps(int64_t at, bool with_padding) const {
    float count = 0;
    for (int64_t tap = 0; tap < kernel; ++tap) {
      const int64_t position = source(at, tap);
      count += (with_padding ? position < input.size + pad_after : holds(position)) ? 1.0F : 0.0F;
    }
    return count;
  }
  // The output whose window has that tap on that position, or -1.
  RUNOFF_DEVICE int64_t reader(int64_t position, int64_t tap) const {
    const int64_t distance = position - source(0, tap);
    return distance >= 0 && distance % stride == 0 && distance / stride < output.size
               ? distance / stride
               : -1;
  }
};

struct PoolWindow {
  PoolAxis height, width;
  bool takes_maximum, counts_padding;

  // Calls visit(offset in the input).
  template <class Visit>
  RUNOFF_DEVICE void each_tap(uint32_t plane, int64_t y, int64_t x, Visit visit) const {
    for (int64_t row = 0; row < height.kernel; ++row) {
      for (int64_t column = 0; column < width.kernel; ++column) {
        if (height.holds(height.source(y, row)) && width.holds(width.source(x, column))) {
          visit((plane * height.input.size + height.source(y, row)) * width.input.size +
                width.source(x, column));
        }
      }
    }
  }
  RUNOFF_DEVICE float count_taps(int64_t y, int64_t x) const {
    return height.count_taps(y, counts_padding) * width.count_taps(x, counts_padding);
  }
};

struct Pool : Unshared {
  uint32_t count;
  PoolWindow window;
  Global<const float> input;
  Global<float> output;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t index) {
      uint32_t plane = index;
      const uint32_t x = window.width.output.take(plane);
      const uint32_t y = window.height.output.take(plane);
      float total = window.takes_maximum ? -INFINITY : 0;
      window.each_tap(plane, y, x, [&](int64_t at) {
        total = window.takes_maximum ? more_extreme(total, input[at], true) : total + input[at];
      });
      output[index] = window.takes_maximum ? total : total / window.count_taps(y, x);
    });
  }
};

// Each pixel collects from the windows that hold it, so no two threads write one place.
struct Unpool : Unshared {
  uint32_t count;
  PoolWindow window;
  Global<const float> input, slopes, maxima;
  Global<float> output;

  // Of equal maxima, the first takes it all.
  RUNOFF_DEVICE float share(uint32_t pixel, uint32_t plane, int64_t y, int64_t x) const {
    const int64_t pooled = (plane * window.height.output.size + y) * window.width.output.size + x;
    if (!window.takes_maximum) {
      return slopes[pooled] / window.count_taps(y, x);
    }
    bool wins = input[pixel] == maxima[pooled];
    if (wins) {
      window.each_tap(plane, y, x, [&](int64_t at) {
        wins = wins && (at >= pixel || input[at] != maxima[pooled]);
      });
    }
    return wins ? slopes[pooled] : 0;
  }

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t index) {
      uint32_t plane = index;
      const uint32_t column = window.width.input.take(plane);
      const uint32_t row = window.height.input.take(plane);
      float total = 0;
      for (int64_t down = 0; down < window.height.kernel; ++down) {
        const int64_t y = window.height.reader(row, down);
        for (int64_t across = 0; across < window.width.kernel && y >= 0; ++across) {
          const int64_t x = window.width.reader(column, across);
          total += x < 0 ? 0 : share(index, plane, y, x);
        }
      }
      output[index] = total;
    });
  }
};

// As ops::Sample.
struct Blend {
  uint32_t low, high;
  float weight;

  template <class Read>
  RUNOFF_DEVICE float of(Read read) const {
    return weight == 0 ? read(low) : read(low) * (1 - weight) + read(high) * weight;
  }
};

struct Resize : Unshared {
  uint32_t count;
  uint32_t input_height, input_width;
  Divisor height, width;
  // For each row, and then for each column.
  Global<const Blend> blends;
  Global<const float> input;
  Global<float> output;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t index) {
      uint32_t plane = index;
      const Blend across = blends[height.size + width.take(plane)];
      const Blend down = blends[height.take(plane)];
      output[index] = down.of([&](uint32_t y) {
        return across.of(
            [&](uint32_t x) { return input[(plane * input_height + y) * input_width + x]; });
      });
    });
  }
};

}  // namespace runoff::engine::cuda
