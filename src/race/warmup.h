// Warms a fresh worker up, and learns what a call costs.
#pragma once

#include <functional>

#include "result/result.h"
#include "worker/timing_loop.h"

namespace runoff {

// Bounds the size of a result, which keeps every sample.
inline constexpr int64_t max_samples_per_slice = 2000;

struct WarmupPlan {
  // Exactly this many calls, instead of going on until the times stop falling.
  std::optional<int64_t> calls;
  // A call longer than this has been warmed up enough by the first.
  double long_call_s = 5;
  // Samples come in multiples of this, so that every shape counts alike.
  int64_t group = 1;
};

using TimeSlice = std::function<SliceTimes(const SliceRequest&)>;

// Returns the time of a call, in seconds. Records the warm-up in `heat`, which holds the first
// call.
double warm_up(const TimeSlice& time, const WarmupPlan& plan, Heat& heat);

}  // namespace runoff
