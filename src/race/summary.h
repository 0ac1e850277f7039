// From a row's samples to its figures.
#pragma once

#include "result/result.h"

namespace runoff {

// Fills in the row's latencies, cold start and memory from its heats, if it has any.
void summarise_heats(Contestant& row);
// Fills in its figures for each shape, if the timed samples have several.
void summarise_shapes(Contestant& row, const std::vector<TimedSample>& timed);

}  // namespace runoff
