// From a row's samples to its figures.
#pragma once

#include "result/result.h"

namespace runoff {

// Nothing without samples. A miss is an infinite one.
std::optional<Latency> summarise_samples(std::vector<double> samples_ms);
// Of each part.
ColdStart median_cold_start(const std::vector<Heat>& heats);
// With its compiling, if it does any.
ColdStart cold_start_of(const Contestant& row);

// Fills in the row's latencies, cold start and memory from its heats, if it has any.
void summarise_heats(Contestant& row);
// Fills in its figures for each shape, if the timed samples have several.
void summarise_shapes(Contestant& row, const std::vector<TimedSample>& timed);

}  // namespace runoff
