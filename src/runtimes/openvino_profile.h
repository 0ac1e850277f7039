// Makes a recording from OpenVINO's performance counters.
//
// On the CPU a counter is the mean over all calls since the model was compiled, the first included,
// in whole microseconds. It cannot be reset. So the time of a run of calls is found from the totals
// before and after it.
#pragma once

#include "runtimes/placement.h"
#include "runtimes/recording.h"

namespace runoff::ov {

// How many runs of calls a recording aims for. Each further one makes the rounding coarser.
inline constexpr int64_t counter_windows = 5;

struct Counter {
  std::string name;
  std::string type;
  // "undef" for a node that is fused into the one before it.
  std::string kernel;
  int64_t mean_us = 0;
};

struct Reading {
  // Both since the model was compiled.
  int64_t calls = 0;
  int64_t spent_ns = 0;
  std::vector<Counter> counters;
};

// A sample for the calls between each reading and the next. The first is that after the warm-up.
Recording recording_between(const std::vector<Reading>& readings);

Placement placement_of(const std::vector<Counter>& counters, const std::string& device);

}  // namespace runoff::ov
