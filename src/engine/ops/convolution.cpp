// Conv, over one to three spatial axes.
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
    throw InputError("weights of shape {} in {} do not fit an input of shape {}",
                     shape_text(weights), counted(groups, "group"), shape_text(input));
  }
  if (call.has(2) && call.shape(2) != Shape{filters}) {
    throw InputError("the bias has shape {}, for {}", shape_text(call.shape(2)),
                     counted(filters, "filter"));
  }
  return {{{DType::float32, window.output_shape(input, filters)}},
          Convolution{window, input[0], groups, weights[1], filters}};
}

}  // namespace runoff::engine::ops
