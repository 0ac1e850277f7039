// From heats to comparisons between contestants.
#pragma once

#include "result/result.h"

namespace runoff {

// The chance that any interval of a race misses.
inline constexpr double race_error_rate = 0.05;
// With fewer heats in common, an interval is taken over rounds.
inline constexpr size_t least_heats = 3;

// Pairs the two heat by heat. The interval misses with chance `alpha`. Throughput follows the
// mean time, and latency the median.
Comparison compare_pair(const Contestant& a, const Contestant& b, double alpha, double tie_margin,
                        Boundary boundary = Boundary::model, bool by_mean = false);

// Every pair of timed rows, with the error rate divided among the pairs.
std::vector<Comparison> compare_all(const std::vector<Contestant>& rows, double tie_margin,
                                    Boundary boundary = Boundary::model, bool by_mean = false);

// The timed rows whose precision lets them win.
std::vector<const Contestant*> candidates(const std::vector<Contestant>& rows);

}  // namespace runoff
