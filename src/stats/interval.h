// Confidence intervals for a ratio of times.
#pragma once

#include <optional>
#include <span>

namespace runoff::stats {

struct RatioEstimate {
  double ratio = 1;
  // Nothing from a single observation.
  std::optional<double> low;
  std::optional<double> high;
};

// Student's t over independent logarithms of a ratio. The interval misses with chance `alpha`.
RatioEstimate estimate_ratio(std::span<const double> log_ratios, double alpha);

// The t that leaves `alpha` in the two tails together.
double student_critical(double degrees_of_freedom, double alpha);

}  // namespace runoff::stats
