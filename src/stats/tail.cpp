#include "stats/tail.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

#include "stats/descriptive.h"

namespace runoff::stats {
namespace {

// A series that passes has too few values past the limit to show how they cluster, so the highest
// tenth stand in for them.
constexpr double stand_in_share = 0.1;
constexpr size_t blocks = 20;

// How many times the variance of a share exceeds that of independent values, by batch means.
double variance_inflation(std::span<const double> series, double threshold) {
  const size_t length = series.size() / blocks;
  const double share = share_above(series, threshold);
  if (length < 2 || share == 0 || share == 1) {
    return 1;
  }
  std::vector<double> shares;
  for (size_t block = 0; block < blocks; ++block) {
    shares.push_back(share_above(series.subspan(block * length, length), threshold));
  }
  return std::pow(standard_deviation(shares), 2) * static_cast<double>(length) /
         (share * (1 - share));
}

}  // namespace

double share_above(std::span<const double> values, double limit) {
  const auto count = std::ranges::count_if(values, [&](double value) { return value > limit; });
  return static_cast<double>(count) / static_cast<double>(values.size());
}

double tail_p_value(std::span<const double> series, double limit, double allowed) {
  const double share = series.empty() ? 1 : share_above(series, limit);
  if (share == 1) {
    return 1;
  }
  std::vector<double> sorted(series.begin(), series.end());
  std::ranges::sort(sorted);
  const double stand_in = quantile(sorted, 1 - std::max(allowed, stand_in_share));
  const double count =
      static_cast<double>(series.size()) /
      std::max({1.0, variance_inflation(series, limit), variance_inflation(series, stand_in)});
  // The binomial distribution function, for counts that need not be whole.
  return boost::math::ibeta(count * (1 - share), count * share + 1, 1 - allowed);
}

}  // namespace runoff::stats
