// BatchNormalization with stored statistics, and Softmax.
#include <algorithm>
#include <cmath>

#include "engine/ops/axes.h"
#include "engine/ops/numeric.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {
namespace {

template <class T>
void softmax_line(const T* input, T* output, int64_t count, int64_t stride) {
  const auto at = [&](int64_t index) { return convert<double>(input[index * stride]); };
  double highest = at(0);
  for (int64_t index = 1; index < count; ++index) {
    highest = std::max(highest, at(index));
  }
  double total = 0;
  for (int64_t index = 0; index < count; ++index) {
    total += std::exp(at(index) - highest);
  }
  for (int64_t index = 0; index < count; ++index) {
    output[index * stride] = convert<T>(std::exp(at(index) - highest) / total);
  }
}

bool normalizes_by_channel(const Node& node) {
  return node.get<int64_t>("training_mode", 0) == 0 && node.get<int64_t>("spatial", 1) == 1;
}

}  // namespace

double normalization_epsilon(const Node& node) {
  return node.get("epsilon", 1e-5F);
}

Binding batch_normalization(const Call& call) {
  if (!normalizes_by_channel(call.node())) {
    throw UnsupportedError("training mode and spatial=0 are not implemented");
  }
  const Shape& input = call.shape(0);
  const AxisSplit split =
      input.size() < 2 ? AxisSplit{element_count(input), 1, 1} : split_at(input, 1);
  for (size_t slot = 0; slot <= 4; ++slot) {
    if (call.dtype(slot) != DType::float32) {
      throw UnsupportedError("only float32 is implemented, not {}", dtype_name(call.dtype(slot)));
    }
    if (slot > 0 && call.shape(slot) != Shape{split.size}) {
      throw InputError("input {} has shape {}, for {}", slot, shape_text(call.shape(slot)),
                       counted(split.size, "channel"));
    }
  }
  const double epsilon = normalization_epsilon(call.node());
  return {{call.type(0)}, [split, epsilon](const Buffers& buffers) {
            for (int64_t plane = 0; plane < split.outer * split.size; ++plane) {
              const int64_t channel = plane % split.size;
              const double deviation = std::sqrt(buffers.input<float>(4)[channel] + epsilon);
              const double scale = buffers.input<float>(1)[channel] / deviation;
              const double bias = buffers.input<float>(2)[channel];
              const double mean = buffers.input<float>(3)[channel];
              for (int64_t at = plane * split.inner; at < (plane + 1) * split.inner; ++at) {
                buffers.output<float>()[at] =
                    static_cast<float>((buffers.input<float>(0)[at] - mean) * scale + bias);
              }
            }
          }};
}

AxisSplit softmax_lines(const Call& call) {
  // Before opset 13, all the axes from `axis` on count as one.
  const bool flattens = call.opset() < 13;
  const Shape& input = call.shape(0);
  const AxisSplit split =
      split_at(input, resolve_axis(call.integer("axis", flattens ? 1 : -1), input.size()));
  return flattens ? AxisSplit{split.outer, split.size * split.inner, 1} : split;
}

Binding softmax(const Call& call) {
  const AxisSplit split = softmax_lines(call);
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [split](const Buffers& buffers) {
      for (int64_t outer = 0; outer < split.outer; ++outer) {
        for (int64_t inner = 0; inner < split.inner; ++inner) {
          const int64_t first = outer * split.size * split.inner + inner;
          softmax_line(buffers.input<T>(0) + first, buffers.output<T>() + first, split.size,
                       split.inner);
        }
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

}  // namespace runoff::engine::ops
