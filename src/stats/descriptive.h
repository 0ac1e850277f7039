// Location and spread of a sample.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace runoff::stats {

// All need at least one value.
double mean(std::span<const double> values);
// With n - 1 in the divisor; 0 for a single value.
double standard_deviation(std::span<const double> values);
double median(std::vector<double> values);
// Interpolates between neighbours, as NumPy does by default. The largest may be infinite.
double quantile(std::span<const double> sorted, double fraction);

// The fewest samples whose largest bounds the quantile from above, as the end of a two-sided 95%
// interval must: 72 for p95, 368 for p99.
int64_t samples_needed(double fraction);

}  // namespace runoff::stats
