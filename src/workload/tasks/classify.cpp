// Scores for each class, and the best of them.
#include <algorithm>
#include <numeric>

#include "workload/tasks/outputs.h"

namespace runoff {
namespace {

// For top-5 agreement and accuracy.
constexpr int64_t least_guesses = 5;

// [classes], or [batch, classes] with any further axes of size 1.
bool holds_scores(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  return !shape.empty() && tensor.size() > 0 &&
         std::count_if(shape.begin() + 1, shape.end(), [](int64_t size) { return size > 1; }) <= 1;
}

bool are_probabilities(std::span<const float> values) {
  // Wide enough for a quantised softmax.
  constexpr float slack = 0.05F;
  return std::ranges::all_of(values, [](float value) { return value >= 0 && value <= 1; }) &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0F) - 1) < slack;
}

Scores settle(Scores asked, std::span<const float> values) {
  if (asked != Scores::automatic) {
    return asked;
  }
  return are_probabilities(values) ? Scores::none : Scores::softmax;
}

Prediction classify_row(std::span<const float> row, const OutputSteps& steps) {
  std::vector<float> values(row.begin(), row.end());
  Scores how = settle(steps.scores, values);
  // One value tells two classes apart.
  if (values.size() == 1) {
    const float second = steps.scores == Scores::none ? values[0] : sigmoid(values[0]);
    values = {1 - second, second};
    how = Scores::none;
  }
  // Ranked before they are squashed, which can make unequal values equal.
  std::ranges::replace_if(
      values, [](float value) { return std::isnan(value); },
      -std::numeric_limits<float>::infinity());
  std::vector<int64_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const int64_t kept = std::min(std::max(steps.top_k, least_guesses), std::ssize(order));
  std::partial_sort(order.begin(), order.begin() + kept, order.end(), [&](int64_t a, int64_t b) {
    return values[a] > values[b] || (values[a] == values[b] && a < b);
  });
  Prediction prediction{.class_count = std::ssize(values)};
  for (int64_t place = 0; place < kept; ++place) {
    prediction.guesses.push_back({.class_index = order[place], .value = values[order[place]]});
  }
  if (how == Scores::softmax) {
    softmax(values);
  }
  for (Guess& guess : prediction.guesses) {
    const float value = values[guess.class_index];
    guess.score = how == Scores::sigmoid ? sigmoid(value) : value;
  }
  return prediction;
}

}  // namespace

std::vector<Prediction> classify(const TaskInput& input) {
  // A classifier from scikit-learn gives its labels first.
  const bool has_floats = std::ranges::any_of(input.outputs, [](const NamedTensor& output) {
    return is_floating(output.tensor.dtype()) && holds_scores(output.tensor);
  });
  Tensor scores = as_floats(input.output(
      [&](const Tensor& tensor) {
        return holds_scores(tensor) &&
               (is_floating(tensor.dtype()) || (!has_floats && dtype_size(tensor.dtype()) == 1));
      },
      "scores of shape [batch, classes]"));
  if (scores.shape().size() == 1) {
    const TensorSet& inputs = input.prepared.inputs;
    const bool one_for_each_row = !inputs.empty() && inputs[0].tensor.shape().size() > 1 &&
                                  inputs[0].tensor.shape()[0] == scores.size();
    scores = scores.reshaped(one_for_each_row ? Shape{scores.size(), 1} : Shape{1, scores.size()});
  }
  std::vector<Prediction> predictions;
  for (int64_t row = 0; row < scores.shape()[0]; ++row) {
    predictions.push_back(classify_row(row_of(scores, row), input.processing.outputs));
  }
  return predictions;
}

}  // namespace runoff
