#include "stats/interval.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "stats/descriptive.h"

namespace runoff::stats {

double student_critical(double degrees_of_freedom, double alpha) {
  return quantile(complement(boost::math::students_t(degrees_of_freedom), alpha / 2));
}

RatioEstimate estimate_ratio(std::span<const double> log_ratios, double alpha) {
  // Keeps the bounds finite when two observations disagree.
  constexpr double widest = 50;
  const double centre = mean(log_ratios);
  if (log_ratios.size() < 2) {
    return {.ratio = std::exp(centre)};
  }
  const auto count = static_cast<double>(log_ratios.size());
  const double margin = std::min(widest, student_critical(count - 1, alpha) *
                                             standard_deviation(log_ratios) / std::sqrt(count));
  return {std::exp(centre), std::exp(centre - margin), std::exp(centre + margin)};
}

}  // namespace runoff::stats
