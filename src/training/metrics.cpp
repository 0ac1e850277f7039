#include "training/metrics.h"

#include <algorithm>

namespace runoff::training {
namespace {

// The chance that one of the class scores above one of the others, with half for a tie.
double area_under_curve(const Tensor& probabilities, const Tensor& targets, int64_t which) {
  std::vector<float> own;
  std::vector<float> others;
  for (int64_t row = 0; row < targets.size(); ++row) {
    (targets.at<int64_t>(row) == which ? own : others)
        .push_back(probabilities.data<float>()[row * probabilities.shape()[1] + which]);
  }
  std::ranges::sort(own);
  double wins = 0;
  for (const float score : others) {
    const auto [low, high] = std::equal_range(own.begin(), own.end(), score);
    wins += static_cast<double>(own.end() - high) + static_cast<double>(high - low) / 2;
  }
  return wins / static_cast<double>(own.size()) / static_cast<double>(others.size());
}

}  // namespace

Metrics regression_metrics(const Tensor& predictions, const Tensor& targets,
                           const std::vector<std::string>& names) {
  Metrics metrics;
  const auto [rows, width] = std::pair(targets.shape()[0], targets.shape()[1]);
  const auto count = static_cast<double>(rows);
  for (int64_t column = 0; column < width; ++column) {
    double total = 0;
    for (int64_t at = column; at < targets.size(); at += width) {
      total += targets.data<float>()[at];
    }
    double spread = 0;
    double squares = 0;
    double distances = 0;
    for (int64_t at = column; at < targets.size(); at += width) {
      const double target = targets.data<float>()[at];
      const double error = predictions.data<float>()[at] - target;
      spread += (target - total / count) * (target - total / count);
      squares += error * error;
      distances += std::abs(error);
    }
    metrics.targets.push_back({names.at(column), spread > 0 ? 1 - squares / spread : NAN,
                               std::sqrt(squares / count), distances / count});
  }
  return metrics;
}

Metrics class_metrics(const Tensor& probabilities, const Tensor& targets) {
  const int64_t classes = probabilities.shape()[1];
  Metrics metrics;
  if (classes <= most_tabled_classes) {
    metrics.confusion.assign(classes, Shape(classes));
  }
  std::vector<double> counts(classes);
  std::vector<double> hits(classes);
  for (int64_t row = 0; row < targets.size(); ++row) {
    const float* scores = probabilities.data<float>() + row * classes;
    const int64_t predicted = std::max_element(scores, scores + classes) - scores;
    const auto actual = targets.at<int64_t>(row);
    ++counts[actual];
    hits[actual] += predicted == actual ? 1 : 0;
    if (!metrics.confusion.empty()) {
      ++metrics.confusion[actual][predicted];
    }
  }
  // A class with no example says nothing.
  const auto present = static_cast<double>(classes - std::ranges::count(counts, 0.0));
  metrics.accuracy = metrics.balanced_accuracy = metrics.auc = 0;
  for (int64_t which = 0; which < classes; ++which) {
    if (counts[which] > 0) {
      metrics.accuracy += hits[which];
      metrics.balanced_accuracy += hits[which] / counts[which] / present;
      metrics.auc += area_under_curve(probabilities, targets, which) / present;
    }
  }
  metrics.accuracy /= static_cast<double>(targets.size());
  return metrics;
}

}  // namespace runoff::training
