// What the schedule needs from the world: a clock and fresh workers. Tests supply fakes.
#pragma once

#include <memory>

#include "result/result.h"
#include "worker/timing_loop.h"

namespace runoff {

// A worker that has loaded the model and made its first calls. It starts out suspended.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual void resume() = 0;
  virtual void suspend() = 0;
  // Throws Error if the worker fails.
  virtual SliceTimes time(const SliceRequest& request) = 0;
  // One request from end to end, on this timed input. Throws Error if the worker fails.
  virtual Stages serve(int64_t input) = 0;
  // Fills in its cold start, and its use of memory and CPUs so far.
  virtual void record(Heat& heat) = 0;
};

class Track {
 public:
  virtual ~Track() = default;

  virtual double now_s() = 0;
  // Throws Error if the worker fails.
  virtual std::unique_ptr<Runner> start(size_t row) = 0;
};

}  // namespace runoff
