// Conv and ConvTranspose, over one to three spatial axes.
#include <optional>

#include "engine/ops/ops.h"
#include "engine/ops/window.h"

namespace runoff::engine::ops {
namespace {

struct Convolution {
  Window window;
  int64_t batch;
  int64_t groups;
  int64_t group_inputs;
  int64_t filters;

  // One channel of one image's output.
  void filter_image(const float* group, const float* weights, double bias, float* output) const {
    for (int64_t index = 0; index < window.output_size(); ++index) {
      double sum = bias;
      window.each_tap(window.position(index), [&](int64_t tap, int64_t source) {
        for (int64_t channel = 0; channel < group_inputs; ++channel) {
          sum += static_cast<double>(group[channel * window.input_size() + source]) *
                 weights[channel * window.kernel_size() + tap];
        }
      });
      output[index] = static_cast<float>(sum);
    }
  }

  void operator()(const Buffers& buffers) const {
    const auto* bias = buffers.input<float>(2);
    for (int64_t image = 0; image < batch; ++image) {
      for (int64_t filter = 0; filter < filters; ++filter) {
        const int64_t group = image * groups + filter / (filters / groups);
        filter_image(buffers.input<float>(0) + group * group_inputs * window.input_size(),
                     buffers.input<float>(1) + filter * group_inputs * window.kernel_size(),
                     bias == nullptr ? 0 : bias[filter],
                     buffers.output<float>() + (image * filters + filter) * window.output_size());
      }
    }
  }
};

// The position in a ConvTranspose's input from which this tap reaches output position `at`.
std::optional<int64_t> origin(const WindowAxis& axis, int64_t at, int64_t tap) {
  const int64_t distance = at - axis.source(0, tap);
  const bool hits = distance >= 0 && distance % axis.stride == 0;
  return hits && distance / axis.stride < axis.output ? std::optional(distance / axis.stride)
                                                      : std::nullopt;
}

struct TransposedConvolution {
  Window window;
  int64_t batch;
  int64_t groups;
  int64_t group_inputs;
  int64_t group_filters;

  // One output element, from its group's first channel and that channel's weights for the filter.
  double sum_at(int64_t index, const float* group, const float* weights) const {
    const auto& [depth, height, width] = window;
    const int64_t line = index / width.input;
    double sum = 0;
    for (int64_t tap = 0; tap < window.kernel_size(); ++tap) {
      const int64_t tap_line = tap / width.kernel;
      const auto plane = origin(depth, line / height.input, tap_line / height.kernel);
      const auto row = origin(height, line % height.input, tap_line % height.kernel);
      const auto column = origin(width, index % width.input, tap % width.kernel);
      if (!plane || !row || !column) {
        continue;
      }
      const int64_t source = (*plane * height.output + *row) * width.output + *column;
      for (int64_t channel = 0; channel < group_inputs; ++channel) {
        sum += static_cast<double>(group[channel * window.output_size() + source]) *
               weights[channel * group_filters * window.kernel_size() + tap];
      }
    }
    return sum;
  }

  void operator()(const Buffers& buffers) const {
    const auto* bias = buffers.input<float>(2);
    auto* output = buffers.output<float>();
    for (int64_t plane = 0; plane < batch * groups * group_filters; ++plane) {
      const int64_t filter = plane % (groups * group_filters);
      const float* group =
          buffers.input<float>(0) + plane / group_filters * group_inputs * window.output_size();
      const int64_t first_weights =
          filter / group_filters * group_inputs * group_filters + filter % group_filters;
      const float* weights = buffers.input<float>(1) + first_weights * window.kernel_size();
      for (int64_t index = 0; index < window.input_size(); ++index) {
        *output++ = static_cast<float>(sum_at(index, group, weights) +
                                       (bias == nullptr ? 0 : bias[filter]));
      }
    }
  }
};

[[noreturn]] void refuse_weights(const Call& call) {
  throw InputError("weights of shape {} in {} do not fit an input of shape {}",
                   shape_text(call.shape(1)), counted(call.integer("group", 1), "group"),
                   shape_text(call.shape(0)));
}

void check_bias(const Call& call, int64_t filters) {
  if (call.has(2) && call.shape(2) != Shape{filters}) {
    throw InputError("the bias has shape {}, for {}", shape_text(call.shape(2)),
                     counted(filters, "filter"));
  }
}

}  // namespace

Binding conv(const Call& call) {
  call.require_float32();
  const Window window = convolution_window(call);
  const Shape& input = call.shape(0);
  const Shape& weights = call.shape(1);
  const int64_t groups = call.integer("group", 1);
  const int64_t filters = weights[0];
  if (groups < 1 || input[1] == 0 || input[1] % groups != 0 || input[1] / groups != weights[1] ||
      filters % groups != 0) {
    refuse_weights(call);
  }
  check_bias(call, filters);
  return {{{DType::float32, window.output_shape(input, filters)}},
          Convolution{window, input[0], groups, weights[1], filters}};
}

Binding conv_transpose(const Call& call) {
  call.require_float32();
  const Window window = transposed_window(call);
  const Shape& input = call.shape(0);
  const Shape& weights = call.shape(1);
  const int64_t groups = call.integer("group", 1);
  if (groups < 1 || input[1] == 0 || input[1] % groups != 0 || input[1] != weights[0]) {
    refuse_weights(call);
  }
  check_bias(call, groups * weights[1]);
  const Shape spatial{window.depth.input, window.height.input, window.width.input};
  Shape output{input[0], groups * weights[1]};
  output.insert(output.end(), spatial.end() - (std::ssize(input) - 2), spatial.end());
  return {{{DType::float32, output}},
          TransposedConvolution{window, input[0], groups, input[1] / groups, weights[1]}};
}

}  // namespace runoff::engine::ops
