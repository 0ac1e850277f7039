// When the requests of an open loop are due, and what a queue would make of them.
#pragma once

#include <span>

#include "result/capacity.h"
#include "result/constraints.h"

namespace runoff {

// The first is due at 0, and one after the last would be at `count / rate` exactly. The same seed
// gives the same pattern at every rate.
std::vector<int64_t> arrival_times_ns(Arrivals kind, double rate, int64_t count, uint64_t seed);

// The latencies of requests that wait in turn for the first free lane, and then take the times of
// `calls_ms` in rotation.
std::vector<double> simulate_queue(std::span<const int64_t> arrivals_ns,
                                   std::span<const double> calls_ms, int lanes);

// The highest rate at which such a queue meets the percentiles, or 0. It only aims the real trials.
double predict_rate(Arrivals kind, std::span<const double> calls_ms, int lanes,
                    std::span<const Requirement> percentiles);

}  // namespace runoff
