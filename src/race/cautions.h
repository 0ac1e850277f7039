// What could have spoiled a race, as warnings that name the cure.
#pragma once

#include "os/clock.h"
#include "result/result.h"

namespace runoff {

Disturbance disturbance_between(const os::LoadCounters& before, const os::LoadCounters& after,
                                double elapsed_s);

class LoadWatch {
 public:
  // Fills in the time since it was made, and the disturbance in that time. Workers must have ended.
  void record(Result& result) const;

 private:
  double start_s_ = os::now_s();
  os::LoadCounters before_ = os::read_load_counters();
};

// About the machine as it is set up.
std::vector<std::string> machine_cautions(const os::Machine& machine);
// About the machine, and about what else happened on it.
std::vector<std::string> load_cautions(const os::Machine& machine, const Disturbance& disturbance);
// The same, and about the race itself.
std::vector<std::string> timing_cautions(const Result& result);

}  // namespace runoff
