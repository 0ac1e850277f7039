// How well predictions match their targets.
#pragma once

#include "base/tensor.h"
#include "training/record.h"

namespace runoff::training {

// Past this, there is no confusion matrix.
inline constexpr int64_t most_tabled_classes = 1000;

// Both are floats [examples, names]. R² is NaN where the targets are all alike.
Metrics regression_metrics(const Tensor& predictions, const Tensor& targets,
                           const std::vector<std::string>& names);
// Floats [examples, classes], and the right class of each.
Metrics class_metrics(const Tensor& probabilities, const Tensor& targets);

}  // namespace runoff::training
