#include "workload/tasks/prediction.h"

#include <algorithm>
#include <cmath>

namespace runoff {
namespace {

constexpr int64_t top_k = 5;

Prediction classify(const std::vector<float>& logits) {
  const float largest = std::ranges::max(logits);
  std::vector<Guess> guesses;
  float total = 0;
  for (const float logit : logits) {
    guesses.push_back({std::ssize(guesses), std::isnan(logit) ? 0 : std::exp(logit - largest)});
    total += guesses.back().score;
  }
  std::ranges::stable_sort(guesses, std::greater(), &Guess::score);
  guesses.resize(std::min(top_k, std::ssize(guesses)));
  for (Guess& guess : guesses) {
    guess.score /= total;
  }
  return {guesses};
}

}  // namespace

std::vector<Prediction> postprocess(const Processing& processing, const Prepared& /*prepared*/,
                                    const TensorSet& outputs) {
  if (processing.task != Task::classify || outputs.empty() ||
      outputs[0].tensor.shape().size() != 2 || outputs[0].tensor.size() == 0) {
    throw InputError("the model's outputs do not suit the task {}", task_name(processing.task));
  }
  const Tensor& logits = outputs[0].tensor;
  std::vector<Prediction> predictions;
  for (int64_t row = 0; row < logits.shape()[0]; ++row) {
    predictions.push_back(classify(logits.rows(row, 1).to_vector<float>()));
  }
  return predictions;
}

std::string label_text(const Processing& processing, int64_t label) {
  return label >= 0 && label < std::ssize(processing.labels) ? processing.labels[label]
                                                             : std::to_string(label);
}

}  // namespace runoff
