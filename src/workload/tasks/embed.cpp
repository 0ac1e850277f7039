// One vector for each input.
#include <algorithm>

#include "workload/tasks/outputs.h"

namespace runoff {
namespace {

// What sentence-transformers calls the output that it has pooled itself.
constexpr const char* pooled_name = "sentence_embedding";

// The tokens of a row that are not padding.
std::vector<int64_t> real_tokens(const TensorSet& inputs, const Shape& shape, int64_t row) {
  const auto mask = std::ranges::find_if(inputs, [&](const NamedTensor& input) {
    return contains(lower(input.name), "mask") && input.tensor.shape() == Shape{shape[0], shape[1]};
  });
  std::vector<int64_t> tokens;
  for (int64_t token = 0; token < shape[1]; ++token) {
    if (mask == inputs.end() || mask->tensor.at<double>(row * shape[1] + token) != 0) {
      tokens.push_back(token);
    }
  }
  return tokens;
}

struct Steps {
  int64_t token;
  int64_t feature;
};

std::vector<float> pool(const float* values, std::vector<int64_t> tokens, int64_t features,
                        Steps steps, Pooling pooling) {
  if (!tokens.empty() && (pooling == Pooling::first || pooling == Pooling::last)) {
    tokens = {pooling == Pooling::first ? tokens.front() : tokens.back()};
  }
  std::vector<float> pooled(features);
  for (const int64_t token : tokens) {
    for (int64_t feature = 0; feature < features; ++feature) {
      const float value = values[token * steps.token + feature * steps.feature];
      if (pooling != Pooling::max) {
        pooled[feature] += value / static_cast<float>(tokens.size());
      } else if (token == tokens.front() || value > pooled[feature]) {
        pooled[feature] = value;
      }
    }
  }
  return pooled;
}

std::vector<float> embed_row(const TaskInput& input, const Tensor& values, int64_t row) {
  const Shape& shape = values.shape();
  const std::span<const float> own = row_of(values, row);
  const Pooling pooling = input.processing.outputs.pooling;
  if (shape.size() == 2) {
    return {own.begin(), own.end()};
  }
  if (shape.size() == 3) {
    return pool(own.data(), real_tokens(input.prepared.inputs, shape, row), shape[2], {shape[2], 1},
                pooling);
  }
  // The pixels of a feature map are its tokens.
  const int64_t pixels = shape[2] * shape[3];
  return pool(own.data(), real_tokens({}, {1, pixels}, 0), shape[1], {1, pixels}, pooling);
}

void scale_to_unit_length(std::vector<float>& vector) {
  double squares = 0;
  for (const float value : vector) {
    squares += static_cast<double>(value) * value;
  }
  const double length = std::sqrt(squares);
  for (float& value : vector) {
    value = length > 0 ? static_cast<float>(value / length) : value;
  }
}

}  // namespace

std::vector<Prediction> embed(const TaskInput& input) {
  const OutputSteps& steps = input.processing.outputs;
  const Tensor* pooled = steps.output.empty() ? find_tensor(input.outputs, pooled_name) : nullptr;
  const Tensor values = as_floats(input.output(
      [&](const Tensor& tensor) {
        return (pooled == nullptr || &tensor == pooled) && is_floating(tensor.dtype()) &&
               tensor.shape().size() >= 2 && tensor.shape().size() <= 4 && tensor.size() > 0;
      },
      "an output of shape [batch, features], [batch, tokens, features] or a feature map"));
  std::vector<Prediction> predictions;
  for (int64_t row = 0; row < values.shape()[0]; ++row) {
    predictions.push_back({.embedding = embed_row(input, values, row)});
    if (steps.unit_length) {
      scale_to_unit_length(predictions.back().embedding);
    }
  }
  return predictions;
}

}  // namespace runoff
