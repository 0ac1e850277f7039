// Which point stands for each contestant.
#pragma once

#include "race/eligibility.h"

namespace runoff {

// A contestant whose best is further behind after the sweep does not enter the finals.
inline constexpr double hopeless_gap = 1.5;

// A point as it stands against the requirements.
struct Offer {
  size_t index = 0;
  const LoadPoint* point = nullptr;
  const Contestant* row = nullptr;
  // Before a search, the throughput is a prediction.
  Figures figures;
  std::vector<Shortfall> shortfalls;
  const RateFinding* finding = nullptr;
};

std::vector<Requirement> required_percentiles(const MethodRecord& method);

// One for each contestant that was timed and may win, the best first and the ruled out last.
std::vector<Offer> best_offers(const Result& result);
// The time of an item, or of a request if latency decides.
double slowness(const Offer& offer, const Result& result);

// The best points of the contestants that could still win, if there are two or more.
std::vector<size_t> choose_finalists(const Result& result);
// For each contestant that has a chance, the point that promises the most items within the limits.
std::vector<size_t> choose_for_search(const Result& result);

}  // namespace runoff
