#include "race/capacity/rate_search.h"

#include <algorithm>
#include <array>

#include "race/summary.h"
#include "stats/tail.h"

namespace runoff {
namespace {

constexpr size_t probes = 5;
constexpr double probe_share = 0.05;

// Each look at fresh evidence spends a part of the error rate.
struct Look {
  double time_share;
  double error_share;
};
constexpr std::array<Look, 3> looks{{{0.25, 0.4}, {0.25, 0.3}, {0.25, 0.3}}};

// A short trial starts with an empty queue, and would end before a long one had built up.
constexpr double most_utilisation = 0.95;
// A rate that uses more of the allowance than this would take too many requests to prove.
constexpr double provable_strain = 0.4;
constexpr double small_step = 0.85;
constexpr double large_step = 0.65;
constexpr double last_step = 0.4;

}  // namespace

RateSearch::RateSearch(std::vector<Requirement> percentiles, double guess, double ceiling)
    : percentiles_(std::move(percentiles)),
      rate_(small_step * std::min(guess, ceiling)),
      high_(ceiling) {}

std::optional<RateOrder> RateSearch::next() const {
  const size_t done = finding_.steps.size();
  if (done == probes + looks.size() || finding_.confidence >= wanted_confidence) {
    return std::nullopt;
  }
  return RateOrder{rate_, done < probes ? probe_share : looks.at(done - probes).time_share};
}

double RateSearch::strain(const std::vector<double>& latency_ms) const {
  double most = 0;
  for (const Requirement& percentile : percentiles_) {
    most = std::max(most,
                    stats::share_above(latency_ms, percentile.limit) / (1 - percentile.fraction));
  }
  return most;
}

// With fewer, a rate at the limit would seldom show one late request, so none is no reason to rise.
bool RateSearch::could_fail(const LoadTrial& trial) const {
  return std::ranges::all_of(percentiles_, [&](const Requirement& percentile) {
    return static_cast<double>(trial.latency_ms.size()) * (1 - percentile.fraction) >= 1;
  });
}

void RateSearch::record(LoadTrial trial) {
  const bool confirms = finding_.steps.size() >= probes;
  const LoadTrial& kept =
      finding_.steps.emplace_back(RateStep{rate_, confirms, std::move(trial)}).trial;
  if (confirms) {
    confirm(kept);
  } else if (kept.utilisation <= most_utilisation && strain(kept.latency_ms) == 0 &&
             !could_fail(kept)) {
    low_ = rate_;
  } else {
    probe(kept.utilisation > most_utilisation ? INFINITY : strain(kept.latency_ms));
  }
  finding_.failing_rate.reset();
  for (const RateStep& step : finding_.steps) {
    const bool failed = step.trial.utilisation >= 1 || strain(step.trial.latency_ms) > 1;
    if (failed && step.rate > finding_.rate.value_or(0)) {
      finding_.failing_rate = std::min(step.rate, finding_.failing_rate.value_or(INFINITY));
    }
  }
}

void RateSearch::probe(double strain) {
  (strain <= provable_strain ? low_ : high_) = rate_;
  if (low_ == 0) {
    rate_ *= large_step;
  } else {
    rate_ = finding_.steps.size() == probes ? low_ : std::sqrt(low_ * high_);
  }
}

void RateSearch::confirm(const LoadTrial& trial) {
  evidence_ms_.insert(evidence_ms_.end(), trial.latency_ms.begin(), trial.latency_ms.end());
  const double used = trial.utilisation > most_utilisation ? INFINITY : strain(evidence_ms_);
  double p_value = 0;
  for (const Requirement& percentile : percentiles_) {
    p_value = std::max(
        p_value, stats::tail_p_value(evidence_ms_, percentile.limit, 1 - percentile.fraction));
  }
  const double confidence =
      std::max(0.0, 1 - p_value / looks.at(finding_.steps.size() - 1 - probes).error_share);
  if (used <= 1) {
    finding_.rate = rate_;
    finding_.confidence = confidence;
    finding_.latency_ms = summarise_samples(evidence_ms_);
  } else {
    // What a lower rate, or more evidence, has refuted no longer stands.
    finding_.rate.reset();
    finding_.confidence = 0;
    finding_.latency_ms.reset();
  }
  if (used > provable_strain) {
    const bool is_last_chance = finding_.steps.size() + 1 == probes + looks.size();
    rate_ *= used <= 1 ? small_step : is_last_chance ? last_step : large_step;
    evidence_ms_.clear();
  }
}

}  // namespace runoff
