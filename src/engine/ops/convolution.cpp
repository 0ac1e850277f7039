// Conv and its kin, over one to three spatial axes.
#include <optional>

#include "engine/ops/numeric.h"
#include "engine/ops/window.h"

namespace runoff::engine::ops {
namespace {

template <class T>
struct Convolution {
  Window window;
  int64_t batch;
  int64_t groups;
  int64_t group_inputs;
  int64_t filters;

  // One channel of one image's output.
  void filter_image(const T* group, const T* weights, double bias, T* output) const {
    for (int64_t index = 0; index < window.output_size(); ++index) {
      double sum = bias;
      window.each_tap(window.position(index), [&](int64_t tap, int64_t source) {
        for (int64_t channel = 0; channel < group_inputs; ++channel) {
          sum += static_cast<double>(group[channel * window.input_size() + source]) *
                 weights[channel * window.kernel_size() + tap];
        }
      });
      output[index] = static_cast<T>(sum);
    }
  }

  void operator()(const Buffers& buffers) const {
    const auto* bias = buffers.input<T>(2);
    for (int64_t image = 0; image < batch; ++image) {
      for (int64_t filter = 0; filter < filters; ++filter) {
        const int64_t group = image * groups + filter / (filters / groups);
        filter_image(buffers.input<T>(0) + group * group_inputs * window.input_size(),
                     buffers.input<T>(1) + filter * group_inputs * window.kernel_size(),
                     bias == nullptr ? 0 : bias[filter],
                     buffers.output<T>() + (image * filters + filter) * window.output_size());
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

template <class T>
struct TransposedConvolution {
  Window window;
  int64_t batch;
  int64_t groups;
  int64_t group_inputs;
  int64_t group_filters;

  // One output element, from its group's first channel and that channel's weights for the filter.
  double sum_at(int64_t index, const T* group, const T* weights) const {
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
    const auto* bias = buffers.input<T>(2);
    auto* output = buffers.output<T>();
    for (int64_t plane = 0; plane < batch * groups * group_filters; ++plane) {
      const int64_t filter = plane % (groups * group_filters);
      const T* group =
          buffers.input<T>(0) + plane / group_filters * group_inputs * window.output_size();
      const int64_t first_weights =
          filter / group_filters * group_inputs * group_filters + filter % group_filters;
      const T* weights = buffers.input<T>(1) + first_weights * window.kernel_size();
      for (int64_t index = 0; index < window.input_size(); ++index) {
        *output++ =
            static_cast<T>(sum_at(index, group, weights) + (bias == nullptr ? 0 : bias[filter]));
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

Binding conv(const Call& call) {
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
  return {{{call.dtype(0), window.output_shape(input, filters)}},
          for_floating(call.common_dtype(), [&]<class T>(T) {
            return Convolution<T>{window, input[0], groups, weights[1], filters};
          })};
}

Binding conv_transpose(const Call& call) {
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
  return {
      {{call.dtype(0), output}}, for_floating(call.common_dtype(), [&]<class T>(T) {
        return TransposedConvolution<T>{window, input[0], groups, input[1] / groups, weights[1]};
      })};
}

Binding columns_to_image(const Call& call) {
  call.require_rank(0, 3);
  const Shape& columns = call.shape(0);
  Shape image = followed_by({columns[0], 1}, call.integers(1));
  element_count(image);  // Throws if it is past the limits.
  const Window window = sliding_window(call, image, call.integers(2));
  image[1] = columns[1] / window.kernel_size();
  const Shape windows = window.output_shape(image, 1);
  call.require_shape(0, {image[0], image[1] * window.kernel_size(),
                         element_count(sizes_of(windows, 1, windows.size()))});
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [window, planes = image[0] * image[1]](const Buffers& buffers) {
      for (int64_t plane = 0; plane < planes; ++plane) {
        const T* taps = buffers.input<T>(0) + plane * window.kernel_size() * window.output_size();
        T* output = buffers.output<T>() + plane * window.input_size();
        std::fill_n(output, window.input_size(), 0);
        for (int64_t index = 0; index < window.output_size(); ++index) {
          window.each_tap(window.position(index), [&](int64_t tap, int64_t target) {
            output[target] += taps[tap * window.output_size() + index];
          });
        }
      }
    };
  });
  return {{{call.dtype(0), image}}, std::move(kernel)};
}

Ids causal_conv(const Call& call, Builder& builder) {
  call.require_rank(0, 3);
  call.require_rank(1, 3);
  const Shape& input = call.shape(0);
  const int64_t dilation = call.count("dilation", 1);
  const Shape state{input[0], input[1], element_count({call.shape(1)[2] - 1, dilation})};
  const ValueId past = call.has(3) ? call.id(3) : builder.filled(state, 0, call.dtype(0));
  if (call.has(3)) {
    call.require_shape(3, state);
  }
  const ValueId whole = builder.concat({past, call.id(0)}, 2);
  ValueId result = input[2] == 0
                       ? call.id(0)
                       : builder.emit("Conv", {whole, call.id(1), call.id(2)},
                                      {{"group", input[1]}, {"dilations", Shape{dilation}}});
  if (call.choice("activation", {"none", "silu", "swish"}) != 0) {
    result = builder.emit("Swish", {result});
  }
  return {result, builder.slice(whole, 2, input[2], input[2] + state[2])};
}

}  // namespace

Operators convolution_operators() {
  return {
      {"CausalConvWithState", 27, 4, causal_conv},
      {"Col2Im", 18, 3, columns_to_image, {.decisive = {1, 2}, .refuses = more_than_three_axes}},
      {"Conv", 1, 3, conv, {.refuses = more_than_three_axes}},
      {"ConvTranspose", 1, 3, conv_transpose, {.refuses = more_than_three_axes}},
  };
}

}  // namespace runoff::engine::ops
