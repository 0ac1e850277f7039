// The workers of one contestant in one layout. They are suspended whenever they are not in use.
#pragma once

#include "race/contest.h"
#include "race/warmup.h"

namespace runoff {

// Every method throws Error if a worker fails.
class Rig {
 public:
  // Starts the workers and makes their first calls.
  Rig(Contest& contest, size_t row, const Layout& layout);

  // The outputs for the first timed sample.
  TensorSet answer();
  // With every instance at work. Returns the time of a call.
  double warm_up(const WarmupPlan& plan);
  DriveLog drive(const DriveRequest& request);
  // Adds its cold start and its peak memory so far.
  void record(LoadPoint& point);

 private:
  DriveLog drive_by_messages(const DriveRequest& request);

  const Stock& samples_;
  int instances_;
  // One, if it holds all the instances and drives itself; else one for each.
  std::vector<std::unique_ptr<LiveWorker>> workers_;
  // For each worker, what its requests took beyond the time that it reported.
  std::vector<std::vector<double>> messaging_ms_;
};

}  // namespace runoff
