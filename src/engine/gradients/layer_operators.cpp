// The operators that layers need in training, with their reference kernels.
#include "engine/gradients/operators.h"
#include "engine/ops/numeric.h"

namespace runoff::engine::gradients {
namespace {

Binding bind_plain_gemm(const Call& call) {
  return find_operator("Gemm")->body.bind(call);
}

Binding bind_filter_gradient(const Call& call) {
  const ops::Window window = filter_gradient_window(call);
  const int64_t groups = call.integer("group", 1);
  const int64_t batch = call.shape(0)[0];
  const int64_t channels = call.shape(0)[1] / groups;
  const int64_t filters = call.shape(1)[1];
  const Shape shape =
      ops::followed_by({filters, channels}, call.node().require<Shape>("kernel_shape"));
  const Kernel kernel = [=](const Buffers& buffers) {
    auto* sums = buffers.shared_scratch<double>();
    for (int64_t pair = 0; pair < filters * channels; ++pair) {
      const int64_t filter = pair / channels;
      const int64_t channel = filter / (filters / groups) * channels + pair % channels;
      std::fill_n(sums, window.kernel_size(), 0.0);
      for (int64_t item = 0; item < batch; ++item) {
        const float* image =
            buffers.input<float>(0) + (item * groups * channels + channel) * window.input_size();
        const float* slopes =
            buffers.input<float>(1) + (item * filters + filter) * window.output_size();
        for (int64_t index = 0; index < window.output_size(); ++index) {
          window.each_tap(window.position(index), [&](int64_t tap, int64_t source) {
            sums[tap] += static_cast<double>(image[source]) * slopes[index];
          });
        }
      }
      std::copy_n(sums, window.kernel_size(),
                  buffers.output<float>() + pair * window.kernel_size());
    }
  };
  return {.outputs = {{DType::float32, shape}},
          .kernel = kernel,
          .scratch_bytes = window.kernel_size() * sizeof(double)};
}

Binding bind_activation_gradient(const Call& call) {
  return {{call.type(0)},
          [function = rule_of<Activation>(call),
           count = element_count(call.shape(0))](const Buffers& buffers) {
            for (int64_t index = 0; index < count; ++index) {
              buffers.output<float>()[index] =
                  buffers.input<float>(0)[index] *
                  activation_slope(function, buffers.input<float>(1)[index]);
            }
          }};
}

// Of equal maxima, the first takes it all.
Binding bind_pool_gradient(const Call& call) {
  const ops::Window window = ops::pooling_window(call);
  return {{call.type(0)},
          [window, planes = ops::span_of(call.shape(0), 0, 2),
           with_padding = call.flag("count_include_pad")](const Buffers& buffers) {
            const auto* maxima = buffers.input<float>(2);
            std::fill_n(buffers.output<float>(), planes * window.input_size(), 0.0F);
            for (int64_t index = 0; index < planes * window.output_size(); ++index) {
              const int64_t start = index / window.output_size() * window.input_size();
              const ops::Window::Position at = window.position(index % window.output_size());
              float slope = buffers.input<float>(1)[index];
              if (maxima == nullptr) {
                slope /= static_cast<float>(window.depth.count_taps(at[0], with_padding) *
                                            window.height.count_taps(at[1], with_padding) *
                                            window.width.count_taps(at[2], with_padding));
              }
              window.each_tap(at, [&](int64_t, int64_t source) {
                if (maxima == nullptr || buffers.input<float>(0)[start + source] == maxima[index]) {
                  buffers.output<float>()[start + source] += slope;
                  slope = maxima == nullptr ? slope : 0;
                }
              });
            }
          }};
}

template <class Visit>
void each_of_channel(const ops::AxisSplit& split, int64_t channel, Visit visit) {
  for (int64_t item = 0; item < split.outer; ++item) {
    for (int64_t pixel = 0; pixel < split.inner; ++pixel) {
      visit((item * split.size + channel) * split.inner + pixel);
    }
  }
}

Binding bind_normalize_batch(const Call& call) {
  const ops::AxisSplit split = ops::split_at(call.shape(0), 1);
  const auto count = static_cast<double>(split.outer * split.inner);
  if (count < 2) {
    throw InputError("it has one value for each channel to normalise; use a larger batch");
  }
  for (const size_t slot : {size_t{1}, size_t{2}, +running_mean_slot, +running_variance_slot}) {
    call.require_shape(slot, {split.size});
  }
  return {{call.type(0), {DType::float32, {2, split.size}}},
          [split, count, epsilon = ops::normalization_epsilon(call.node()),
           momentum = call.real("momentum", 0.9F)](const Buffers& buffers) {
            const auto* input = buffers.input<float>(0);
            for (int64_t channel = 0; channel < split.size; ++channel) {
              double mean = 0;
              double variance = 0;
              each_of_channel(split, channel, [&](int64_t at) { mean += input[at] / count; });
              each_of_channel(split, channel, [&](int64_t at) {
                variance += (input[at] - mean) * (input[at] - mean) / count;
              });
              const double inverse = 1 / std::sqrt(variance + epsilon);
              each_of_channel(split, channel, [&](int64_t at) {
                buffers.output<float>()[at] = static_cast<float>(
                    (input[at] - mean) * inverse * buffers.input<float>(1)[channel] +
                    buffers.input<float>(2)[channel]);
              });
              buffers.output<float>(1)[channel] = static_cast<float>(mean);
              buffers.output<float>(1)[split.size + channel] = static_cast<float>(inverse);
              blend_statistics(momentum, count, mean, variance,
                               buffers.state<float>(running_mean_slot) + channel,
                               buffers.state<float>(running_variance_slot) + channel);
            }
          }};
}

Binding bind_batch_gradient(const Call& call) {
  const ops::AxisSplit split = ops::split_at(call.shape(0), 1);
  return {{call.type(0), call.type(2), call.type(2)}, [split](const Buffers& buffers) {
            const auto count = static_cast<double>(split.outer * split.inner);
            const auto* slopes = buffers.input<float>(1);
            for (int64_t channel = 0; channel < split.size; ++channel) {
              const double mean = buffers.input<float>(3)[channel];
              const double inverse = buffers.input<float>(3)[split.size + channel];
              const auto normal = [&](int64_t at) {
                return (buffers.input<float>(0)[at] - mean) * inverse;
              };
              double of_bias = 0;
              double of_scale = 0;
              each_of_channel(split, channel, [&](int64_t at) {
                of_bias += slopes[at];
                of_scale += slopes[at] * normal(at);
              });
              each_of_channel(split, channel, [&](int64_t at) {
                buffers.output<float>()[at] =
                    static_cast<float>(buffers.input<float>(2)[channel] * inverse *
                                       (slopes[at] - (of_bias + normal(at) * of_scale) / count));
              });
              buffers.output<float>(1)[channel] = static_cast<float>(of_scale);
              buffers.output<float>(2)[channel] = static_cast<float>(of_bias);
            }
          }};
}

// The rows have one axis for all the indices.
Binding bind_add_rows(const Call& call) {
  const auto axis = static_cast<size_t>(call.integer("axis", 0));
  const ops::AxisSplit rows = ops::split_at(call.shape(0), axis);
  Shape shape = call.shape(0);
  const int64_t size = shape[axis] = call.integer("size", 0);
  return {{{DType::float32, shape}},
          [rows, size, indices = ops::Indices(call, 1)](const Buffers& buffers) {
            std::fill_n(buffers.output<float>(), rows.outer * size * rows.inner, 0.0F);
            for (int64_t row = 0; row < rows.outer * rows.size; ++row) {
              const int64_t place =
                  row / rows.size * size + indices.within(buffers, row % rows.size, size);
              float* target = buffers.output<float>() + place * rows.inner;
              std::transform(target, target + rows.inner,
                             buffers.input<float>(0) + row * rows.inner, target, std::plus());
            }
          }};
}

}  // namespace

ops::Window filter_gradient_window(const Call& call) {
  ops::Window window =
      ops::sliding_window(call, call.shape(0), call.node().require<Shape>("kernel_shape"));
  // A ConvTranspose's output may reach past its last window.
  const Shape sizes =
      ops::followed_by({1, 1}, ops::sizes_of(call.shape(1), 2, call.shape(1).size()));
  window.width.output = sizes.rbegin()[0];
  window.height.output = sizes.rbegin()[1];
  window.depth.output = sizes.rbegin()[2];
  return window;
}

const Operator plain_gemm{"Gemm", 1, 3, bind_plain_gemm, ops::internal};
const Operator filter_gradient{"FilterGradient", 1, 2, bind_filter_gradient, ops::internal};
const Operator activation_gradient{"ActivationGradient", 1, 2, bind_activation_gradient,
                                   ops::internal};
const Operator pool_gradient{"PoolGradient", 1, 3, bind_pool_gradient, ops::internal};
const Operator normalize_batch{"NormalizeBatch", 1, 6, bind_normalize_batch, ops::internal};
const Operator batch_gradient{"BatchGradient", 1, 4, bind_batch_gradient, ops::internal};
const Operator add_rows{"AddRows", 1, 2, bind_add_rows, ops::internal};

}  // namespace runoff::engine::gradients
