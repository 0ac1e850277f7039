// The loop that times a slice of calls inside a worker.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "os/clock.h"
#include "runtimes/runtime.h"

namespace runoff {

// docs/protocol.md explains the fields, under `time`.
struct SliceRequest {
  int64_t first = 0;
  int64_t untimed = 0;
  int64_t batch = 1;
  int64_t group = 1;
  int64_t min_samples = 1;
  int64_t max_samples = 1;
  int64_t duration_ns = 0;
};

struct SliceTimes {
  int64_t untimed_ns = 0;
  std::vector<int64_t> samples_ns;
  int64_t overhead_ns = 0;
  // From a service that says how much of each sample was its model's.
  std::vector<int64_t> model_ns;
  // The runtime's own, over the worker's life so far.
  std::map<std::string, int64_t> counters;
};

// The worker's share of a request.
struct CallTimes {
  int64_t copy_in_ns = 0;
  int64_t model_ns = 0;
  int64_t copy_out_ns = 0;
  int64_t serialisation_ns = 0;
  int64_t transport_ns = 0;
};

using Clock = int64_t (*)();

SliceTimes time_slice(const std::vector<std::unique_ptr<Call>>& calls, const SliceRequest& request,
                      Clock now_ns = os::now_ns);

}  // namespace runoff
