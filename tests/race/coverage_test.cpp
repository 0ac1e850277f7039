// Whole races, simulated many times with known true ratios.
#include <gtest/gtest.h>

#include "race/fake_track.h"

namespace runoff {
namespace {

constexpr int races = 2000;
// Three standard errors of a 95% share over that many races.
constexpr double sampling_error = 0.015;

std::vector<FakeRuntime> runtimes(const std::vector<double>& factors) {
  std::vector<FakeRuntime> field;
  field.reserve(factors.size());
  for (const double factor : factors) {
    field.push_back({.call_s = 0.025 * factor, .worker_noise = 0.03, .call_noise = 0.05});
  }
  return field;
}

// The share of races in which every interval holds its true ratio.
double coverage(const std::vector<FakeRuntime>& field, Schedule schedule) {
  int covered = 0;
  for (int race = 0; race < races; ++race) {
    FakeTrack track(field, race);
    track.neighbour = 1.3;
    schedule.seed = races + race;
    const auto holds = [&](const Comparison& pair) {
      const double truth = field[pair.a[0] - 'a'].call_s / field[pair.b[0] - 'a'].call_s;
      return pair.low.value_or(1e9) <= truth && truth <= pair.high.value_or(0);
    };
    covered += std::ranges::all_of(compare_all(track.race(schedule), 0.03), holds) ? 1 : 0;
  }
  const double share = static_cast<double>(covered) / races;
  std::printf("coverage: %.1f%%\n", 100 * share);
  return share;
}

TEST(Coverage, TwoContestantsWithFixedCounts) {
  EXPECT_NEAR(coverage(runtimes({1, 1.05}), {.runs = 240}), 0.95, sampling_error);
}

TEST(Coverage, SixContestantsWithFixedCounts) {
  const double share = coverage(runtimes({1, 1, 1.02, 1.1, 1.5, 2}), {.runs = 120});
  EXPECT_GT(share, 0.95 - sampling_error);
  EXPECT_LT(share, 0.98);
}

// Stopping early spends only a part of the error rate, so these cover more than they must.
TEST(Coverage, TwoContestantsThatMayStopEarly) {
  const double share = coverage(runtimes({1, 1.05}), {.budget_s = 45});
  EXPECT_GT(share, 0.95);
  EXPECT_LT(share, 0.995);
}

TEST(Coverage, SixContestantsThatMayStopEarlyOrSitOut) {
  std::vector<FakeRuntime> field = runtimes({1, 1, 1.02, 1.1, 1.5, 2});
  field[5].start_s = 2;
  const double share = coverage(field, {.budget_s = 45});
  EXPECT_GT(share, 0.95);
  EXPECT_LT(share, 0.995);
}

TEST(Coverage, ATenPercentSlowdownIsFound) {
  int found = 0;
  for (int race = 0; race < 200; ++race) {
    FakeTrack track(runtimes({1, 1.1}), race);
    track.neighbour = 1.3;
    found += compare_all(track.race({.budget_s = 45}), 0.03)[0].outcome == Outcome::faster ? 1 : 0;
  }
  EXPECT_GE(found, 190);
}

}  // namespace
}  // namespace runoff
