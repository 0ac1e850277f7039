// The search for the highest rate at which some percentiles hold. It says what to try next, and
// runs nothing itself. docs/capacity.md gives the reasons.
#pragma once

#include "result/capacity.h"
#include "result/constraints.h"

namespace runoff {

struct RateOrder {
  double rate = 0;
  // Of the search's whole budget.
  double time_share = 0;
};

class RateSearch {
 public:
  // `ceiling` is the rate that a closed loop reached.
  RateSearch(std::vector<Requirement> percentiles, double guess, double ceiling);

  // Nothing once it has ended.
  std::optional<RateOrder> next() const;
  // The outcome of that order.
  void record(LoadTrial trial);
  const RateFinding& finding() const { return finding_; }

 private:
  // The largest share of its allowance that any percentile used.
  double strain(const std::vector<double>& latency_ms) const;
  bool could_fail(const LoadTrial& trial) const;
  void probe(double strain);
  void confirm(const LoadTrial& trial);

  std::vector<Requirement> percentiles_;
  RateFinding finding_;
  double rate_;
  // The highest that looked good, and the lowest that did not.
  double low_ = 0;
  double high_;
  // Of the confirming steps at the present rate.
  std::vector<double> evidence_ms_;
};

}  // namespace runoff
