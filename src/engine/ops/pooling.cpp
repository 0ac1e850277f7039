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
    const double count = window.depth.count_taps(at[0], with_padding) *
                         window.height.count_taps(at[1], with_padding) *
                         window.width.count_taps(at[2], with_padding);
    return static_cast<float>(sum / count);
  });
}

}  // namespace runoff::engine::ops
