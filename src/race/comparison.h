// From heats to summaries and to comparisons between contestants.
#pragma once

#include "result/result.h"

namespace runoff {

// The chance that any interval of a race misses.
inline constexpr double race_error_rate = 0.05;
// With fewer heats in common, an interval is taken over rounds.
inline constexpr size_t least_heats = 3;

// Fills the row's latency, cold start and memory from its heats, if it has any.
void summarise_heats(Contestant& row);

// Pairs the two heat by heat. The interval misses with chance `alpha`.
Comparison compare_pair(const Contestant& a, const Contestant& b, double alpha, double tie_margin);

// Every pair of timed rows, with the error rate divided among the pairs.
std::vector<Comparison> compare_all(const std::vector<Contestant>& rows, double tie_margin);

// The row with the lowest estimate. Rows may have run different heats, so it is found from the
// paired ratios, not from their medians.
const Contestant& lowest_estimate(const std::vector<const Contestant*>& rows,
                                  const std::vector<Comparison>& comparisons);

// The timed rows whose precision lets them win.
std::vector<const Contestant*> candidates(const std::vector<Contestant>& rows);

}  // namespace runoff
