// The job of `runoff capacity`: from a model's name to throughput and tails under load.
#pragma once

#include "race/race.h"

namespace runoff {

inline constexpr double default_sweep_budget_s = 120;
inline constexpr double default_search_budget_s = 240;

// As the user typed them.
struct LoadSettings {
  std::vector<int64_t> batches;
  std::vector<int> concurrency = {1, 2, 4};
  std::optional<double> rate;
  Arrivals arrivals = Arrivals::poisson;
  std::optional<double> timeout_ms;
};

// If it is interrupted once parity has been checked, it returns a partial result.
Result run_capacity(const RaceOptions& options, const LoadSettings& settings, Progress& progress);

}  // namespace runoff
