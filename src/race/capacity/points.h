// The points of a sweep: which there are, and what their trials come to.
#pragma once

#include "race/eligibility.h"
#include "worker/drive.h"

namespace runoff {

struct SweepAxes {
  std::vector<int> concurrency;
  int threads = 1;
  bool open_loop = false;
};

// For one contestant at one batch size. Those of one layout are neighbours, and the first has one
// instance with all the threads.
std::vector<LoadPoint> plan_points(const Contestant& row, int64_t batch, const SweepAxes& axes);

// `rate` is 0 for a closed loop.
LoadTrial trial_of(const DriveRequest& request, const DriveLog& log, int lanes, double rate);

// Fills in the summaries of every point, and marks the Pareto front of throughput against p99.
void summarise_points(std::vector<LoadPoint>& points);

// Whether its further callers only wait, so that another point gives as much, and sooner.
bool only_queues(const LoadPoint& point, const std::vector<LoadPoint>& points);

std::vector<double> calls_of(const LoadPoint& point);
Figures figures_of(const LoadPoint& point, const Contestant& row);

}  // namespace runoff
