#include "stats/descriptive.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace runoff::stats {

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double standard_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) {
    squares += (value - centre) * (value - centre);
  }
  return values.size() < 2 ? 0 : std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return quantile(values, 0.5);
}

double quantile(std::span<const double> sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  const double part = position - static_cast<double>(below);
  if (std::isinf(sorted[above])) {
    return part == 0 ? sorted[below] : sorted[above];
  }
  return std::lerp(sorted[below], sorted[above], part);
}

int64_t samples_needed(double fraction) {
  return static_cast<int64_t>(std::ceil(std::log(0.025) / std::log(fraction)));
}

}  // namespace runoff::stats
