// What the tasks' postprocessing shares.
#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "workload/tasks/prediction.h"

namespace runoff {

struct TaskInput {
  const Processing& processing;
  const Prepared& prepared;
  const TensorSet& outputs;

  // The output that the settings name, or else the first that suits. `wanted` describes that, for
  // the error if there is none.
  const Tensor& output(const std::function<bool(const Tensor&)>& suits, const char* wanted) const;
  // Of a row of the batch. Without a picture, the model's image input stands for it.
  Framing framing(int64_t row) const;
};

// No copy, if it is float32 already.
Tensor as_floats(const Tensor& tensor);
// The values of a float32 tensor at one index of its first axis.
std::span<const float> row_of(const Tensor& tensor, int64_t row);

inline float sigmoid(float value) {
  return 1 / (1 + std::exp(-value));
}

// In place. A NaN counts as minus infinity.
void softmax(std::span<float> values);

// From the input's pixels to the picture's.
Area to_picture(const Area& area, const Framing& framing);

std::vector<Prediction> classify(const TaskInput& input);
std::vector<Prediction> detect(const TaskInput& input);
std::vector<Prediction> segment(const TaskInput& input);
std::vector<Prediction> embed(const TaskInput& input);

}  // namespace runoff
