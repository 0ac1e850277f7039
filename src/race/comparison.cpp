#include "race/comparison.h"

#include <algorithm>

#include "stats/descriptive.h"
#include "stats/interval.h"

namespace runoff {
namespace {

Outcome outcome_of(const stats::RatioEstimate& estimate, double tie_margin) {
  if (!estimate.low || !estimate.high) {
    return Outcome::undecided;
  }
  // Symmetric in the logarithm, so that it does not matter which row is called a.
  if (*estimate.low >= 1 / (1 + tie_margin) && *estimate.high <= 1 + tie_margin) {
    return Outcome::tie;
  }
  if (*estimate.high < 1) {
    return Outcome::faster;
  }
  return *estimate.low > 1 ? Outcome::slower : Outcome::undecided;
}

}  // namespace

Comparison compare_pair(const Contestant& a, const Contestant& b, double alpha, double tie_margin,
                        Boundary boundary, bool by_mean) {
  std::vector<double> by_heat;
  std::vector<double> by_round;
  for (size_t heat = 0; heat < std::min(a.heats.size(), b.heats.size()); ++heat) {
    const auto& ours = a.heats[heat].at(boundary).times_ms;
    const auto& theirs = b.heats[heat].at(boundary).times_ms;
    const size_t rounds = std::min(ours.size(), theirs.size());
    // A median over unlike calls would see the middle shape alone.
    const bool means = by_mean || a.heats[heat].mixed_shapes;
    double our_total = 0;
    double their_total = 0;
    for (size_t round = 0; round < rounds; ++round) {
      const double our_ms = means ? stats::mean(ours[round]) : stats::median(ours[round]);
      const double their_ms = means ? stats::mean(theirs[round]) : stats::median(theirs[round]);
      by_round.push_back(std::log(our_ms / their_ms));
      our_total += our_ms;
      their_total += their_ms;
    }
    // The median, because a burst of other load can put one round off by a factor.
    by_heat.push_back(
        means ? std::log(our_total / their_total)
              : stats::median({by_round.end() - static_cast<ptrdiff_t>(rounds), by_round.end()}));
  }
  const bool over_rounds = by_heat.size() < least_heats;
  const std::vector<double>& observations = over_rounds ? by_round : by_heat;
  const stats::RatioEstimate estimate = stats::estimate_ratio(observations, alpha);
  return {a.name,         b.name,
          estimate.ratio, estimate.low,
          estimate.high,  outcome_of(estimate, tie_margin),
          over_rounds,    std::ssize(observations)};
}

std::vector<Comparison> compare_all(const std::vector<Contestant>& rows, double tie_margin,
                                    Boundary boundary, bool by_mean) {
  const auto is_timed = [](const Contestant& row) { return !row.heats.empty(); };
  const auto timed = static_cast<double>(std::ranges::count_if(rows, is_timed));
  const double alpha = race_error_rate / std::max(1.0, timed * (timed - 1) / 2);
  std::vector<Comparison> comparisons;
  for (auto a = rows.begin(); a != rows.end(); ++a) {
    for (auto b = a + 1; b != rows.end(); ++b) {
      if (is_timed(*a) && is_timed(*b)) {
        const double share = std::min(a->error_share, b->error_share);
        comparisons.push_back(compare_pair(*a, *b, alpha * share, tie_margin, boundary, by_mean));
      }
    }
  }
  return comparisons;
}

std::vector<const Contestant*> candidates(const std::vector<Contestant>& rows) {
  std::vector<const Contestant*> found;
  for (const Contestant& row : rows) {
    if (!row.heats.empty() && row.precision_allowed) {
      found.push_back(&row);
    }
  }
  return found;
}

}  // namespace runoff
