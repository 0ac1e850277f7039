// What `runoff capacity` adds to a result. docs/capacity.md describes it.
#pragma once

#include "result/figures.h"

namespace runoff {

// How a budget of threads is spent.
struct Layout {
  int instances = 1;
  // Of each instance, or of all together in throughput mode. 0 if they are a server's affair.
  int threads = 1;
  bool throughput_mode = false;

  bool operator==(const Layout&) const = default;
};

// One stretch of load.
struct LoadTrial {
  // Of each request in turn, from the instant that it was due. Infinite for a miss.
  std::vector<double> latency_ms;
  // Of each that was answered, without its wait for an instance.
  std::vector<double> call_ms;
  // How late the generator was with each request that did not have to wait.
  std::vector<double> lag_ms;
  double answered_per_s = 0;
  // In an open loop, the share of the instances' time that the rate asks for.
  double utilisation = 0;

  int64_t misses() const;
};

// One contestant, set up in one way, under one load.
struct LoadPoint {
  std::string name;
  int64_t batch = 1;
  Layout layout;
  int concurrency = 1;
  // How many requests can be under way at once.
  int lanes = 1;
  Status status = Status::ok;
  std::string reason;

  std::vector<LoadTrial> trials;
  // One of each for every time that it was started.
  std::vector<double> cold_starts_ms;
  std::vector<double> peaks_mb;
  std::vector<double> back_to_back_calls_ms;
  // For a worker that cannot drive itself: what the messages add to a request, if it is known.
  bool driven_by_messages = false;
  std::optional<double> messaging_ms;

  // Summaries; absent if it was not timed.
  std::optional<Latency> latency_ms;
  std::optional<Latency> lag_ms;
  double items_per_s = 0;
  int64_t misses = 0;
  std::optional<double> call_ms;
  std::optional<double> back_to_back_ms;
  std::optional<double> cold_start_ms;
  std::optional<double> peak_rss_mb;
  bool keeps_up = true;
  bool on_front = false;
  bool in_finals = false;

  // "batch 4, 2 instances of 1 thread".
  std::string setup_text() const;
};

struct RateStep {
  double rate = 0;
  // A probe only guides the search. A rate is reported on the evidence of confirming steps.
  bool confirms = false;
  LoadTrial trial;
};

struct RateFinding {
  // Into Capacity::points.
  size_t point = 0;
  std::vector<RateStep> steps;
  // In requests a second. Nothing if no rate held.
  std::optional<double> rate;
  double confidence = 0;
  // At that rate.
  std::optional<Latency> latency_ms;
  // The lowest that was seen not to hold.
  std::optional<double> failing_rate;
};

struct BatchParity {
  std::string name;
  int64_t batch = 1;
  Status status = Status::ok;
  std::string reason;
  std::optional<double> error;
};

enum class Arrivals { poisson, even };

inline constexpr double wanted_confidence = 0.95;

struct Capacity {
  // Nothing for a closed loop.
  std::optional<double> rate;
  Arrivals arrivals = Arrivals::poisson;
  double timeout_ms = 0;
  bool searches_rate = false;
  std::vector<BatchParity> parity;
  std::vector<LoadPoint> points;
  std::vector<RateFinding> findings;
};

}  // namespace runoff
