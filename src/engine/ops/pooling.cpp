// MaxPool and AveragePool, over one to three spatial axes.
#include <cmath>
#include <limits>

#include "engine/ops/ops.h"
#include "engine/ops/window.h"

namespace runoff::engine::ops {
namespace {

// reduce(window, channel, position) gives one output element from one channel of the input.
template <class Reduce>
Binding pool(const Call& call, Reduce reduce) {
  call.require_float32();
  const Window window = pooling_window(call);
  const Shape& input = call.shape(0);
  return {{{DType::float32, window.output_shape(input, input[1])}},
          [window, reduce, planes = input[0] * input[1]](const Buffers& buffers) {
            auto* output = buffers.output<float>();
            for (int64_t plane = 0; plane < planes; ++plane) {
              const float* channel = buffers.input<float>(0) + plane * window.input_size();
              for (int64_t index = 0; index < window.output_size(); ++index) {
                *output++ = reduce(window, channel, window.position(index));
              }
            }
          }};
}

double count_taps(const WindowAxis& axis, int64_t at, bool with_padding) {
  const Range padded{-axis.pad_before, axis.input + axis.pad_after};
  return static_cast<double>((with_padding ? axis.taps_within(at, padded) : axis.taps(at)).size());
}

}  // namespace

Binding max_pool(const Call& call) {
  return pool(call, [](const Window& window, const float* channel, const Window::Position& at) {
    float highest = -std::numeric_limits<float>::infinity();
    window.each_tap(at, [&](int64_t, int64_t source) {
      if (channel[source] > highest || std::isnan(channel[source])) {
        highest = channel[source];
      }
    });
    return highest;
  });
}

Binding average_pool(const Call& call) {
  const bool with_padding = call.flag("count_include_pad");
  return pool(call, [=](const Window& window, const float* channel, const Window::Position& at) {
    double sum = 0;
    window.each_tap(at, [&](int64_t, int64_t source) { sum += channel[source]; });
    const double count = count_taps(window.depth, at[0], with_padding) *
                         count_taps(window.height, at[1], with_padding) *
                         count_taps(window.width, at[2], with_padding);
    return static_cast<float>(sum / count);
  });
}

}  // namespace runoff::engine::ops
