// What could have spoiled a race, as warnings that name the cure.
#pragma once

#include "result/result.h"

namespace runoff {

Disturbance disturbance_between(const os::LoadCounters& before, const os::LoadCounters& after,
                                double elapsed_s);

// About the machine as it is set up.
std::vector<std::string> machine_cautions(const os::Machine& machine);
// About the machine, and about what happened on it during the race.
std::vector<std::string> timing_cautions(const Result& result);

}  // namespace runoff
