// Finds out on which devices each contestant runs the model's nodes.
#pragma once

#include "race/collector.h"

namespace runoff {

// Asks a worker of its own for each row that may run, so that no time, cold start or peak memory
// includes the question. A row that leaves the device asked for idle becomes unavailable. `seats`
// parallels result.contestants.
void find_placements(Field& field, std::vector<Seat>& seats, const PlacedSample& sample,
                     Result& result, Progress& progress);

// Keeps the placement in the row, and warns if nodes fell back to the CPU. Throws UnavailableError
// if all did.
void record_placement(Placement placement, Contestant& row, std::vector<std::string>& warnings);

}  // namespace runoff
