#include <gtest/gtest.h>

#include "race/fake_track.h"

namespace runoff {
namespace {

Latency latency(const Contestant& row) {
  return row.latency_ms.value_or(Latency());
}

TEST(Schedule, StopsEarlyOnceTheLeadIsSettledAndTheTailsHaveTheirSamples) {
  FakeTrack track({{.call_s = 0.01, .call_noise = 0.02}, {.call_s = 0.02, .call_noise = 0.02}});
  const auto rows = track.race({.budget_s = 300});
  EXPECT_LT(track.now_s(), 60);
  for (const Contestant& row : rows) {
    EXPECT_GE(row.heats.size(), 12);
    EXPECT_GE(latency(row).count, 368);
  }
  EXPECT_NEAR(latency(rows[0]).p50, 10, 0.05);
  EXPECT_EQ(compare_all(rows, 0.03)[0].outcome, Outcome::faster);
}

TEST(Schedule, AnUndecidedRaceUsesItsBudgetAndNoMore) {
  FakeTrack track({{.worker_noise = 0.2}, {.worker_noise = 0.2}});
  const auto rows = track.race({.budget_s = 30});
  EXPECT_EQ(compare_all(rows, 0.03)[0].outcome, Outcome::undecided);
  EXPECT_NEAR(track.now_s(), 29.5, 1);
}

TEST(Schedule, OneWorkerRunsAtATimeAndEachHeatStartsFreshOnes) {
  FakeTrack track({{}, {}, {}});
  const auto rows = track.race({.budget_s = 20});
  EXPECT_EQ(track.most_running, 1);
  EXPECT_EQ(track.starts, std::vector<int>(3, static_cast<int>(rows[0].heats.size())));
}

TEST(Schedule, WorkersThatDoNotFitTogetherTakeTurnsForThreeHeatsAtLeast) {
  FakeTrack track({{.call_s = 0.01}, {.call_s = 0.02}});
  track.room = 1;
  std::vector<Contestant> rows = track.new_rows();
  rows[0].device = rows[1].device = "cuda";
  Progress silent;
  run_heats(rows, track, {.budget_s = 0.1, .end_to_end = true}, silent);
  for (Contestant& row : rows) {
    summarise_heats(row);
    EXPECT_TRUE(row.takes_turns);
    ASSERT_EQ(row.heats.size(), 3);
    EXPECT_EQ(row.heats[2].end_to_end.first_inputs, rows[0].heats[2].end_to_end.first_inputs);
  }
  EXPECT_NEAR(compare_all(rows, 0.03)[0].ratio, 0.5, 0.01);
}

TEST(Schedule, TheSeedDecidesTheOrder) {
  const auto order = [](uint64_t seed) {
    FakeTrack track({{}, {}, {}});
    track.race({.budget_s = 5, .seed = seed});
    std::vector<size_t> rows;
    for (const auto& slice : track.slices) {
      rows.push_back(slice.first);
    }
    return rows;
  };
  EXPECT_EQ(order(1), order(1));
  EXPECT_NE(order(1), order(2));
}

TEST(Schedule, FixedCountsAreExact) {
  for (const int64_t runs : {1, 7, 25, 990, 30011}) {
    FakeTrack track({{.call_s = 1e-5}, {.call_s = 0.05}});
    for (const Contestant& row : track.race({.budget_s = 1, .runs = runs, .warmup = 10})) {
      EXPECT_EQ(latency(row).count, runs);
      EXPECT_EQ(row.heats.back().warmup_calls, 10);
      EXPECT_EQ(row.heats.back().calls_per_sample, 1);
    }
  }
}

TEST(Schedule, ACostlyLoserSitsOutAndTheOthersGetTheirHeats) {
  FakeTrack track({{.call_s = 0.010, .call_noise = 0.01},
                   {.call_s = 0.011, .call_noise = 0.01},
                   {.call_s = 0.030, .start_s = 5, .call_noise = 0.01}});
  const auto rows = track.race({.budget_s = 45});
  EXPECT_TRUE(rows[2].sat_out);
  EXPECT_LE(rows[2].heats.size(), 4);
  EXPECT_GE(rows[1].heats.size(), 12);
}

TEST(Schedule, AFailingWorkerCostsOnlyItsRow) {
  FakeTrack track({{}, {.fails_in_heat = 3}, {}});
  const auto rows = track.race({.budget_s = 20});
  EXPECT_EQ(rows[1].status, Status::failed);
  EXPECT_EQ(rows[1].reason, "the worker died");
  EXPECT_FALSE(rows[1].latency_ms);
  EXPECT_GE(rows[0].heats.size(), 12);
  EXPECT_EQ(compare_all(rows, 0.03).size(), 1);
}

TEST(Schedule, TinyCallsAreBatchedSoThatTheClockDoesNotCount) {
  FakeTrack track({FakeRuntime{.call_s = 5e-6, .overhead_ns = 500}});
  const auto rows = track.race({.budget_s = 3});
  EXPECT_GT(rows[0].heats[0].calls_per_sample, 1);
  EXPECT_NEAR(latency(rows[0]).p50, 5e-3, 0.02 * 5e-3);
}

TEST(Schedule, ASlowModelGetsAWeakerIntervalOverRounds) {
  FakeTrack track({{.call_s = 30, .call_noise = 0.01}, {.call_s = 60, .call_noise = 0.01}});
  const auto rows = track.race({.budget_s = 45, .least_rounds = 3});
  const Comparison pair = compare_all(rows, 0.03)[0];
  EXPECT_TRUE(pair.over_rounds);
  EXPECT_EQ(pair.observations, 3);
  EXPECT_EQ(latency(rows[0]).too_few_for, (std::vector<std::string>{"p50", "p95", "p99"}));
}

TEST(Schedule, WarmUpWaitsUntilTheTimesStopFalling) {
  FakeTrack track({FakeRuntime{.call_s = 0.005, .cold_penalty = 3, .cold_calls = 10}});
  const auto rows = track.race({.budget_s = 20});
  EXPECT_TRUE(rows[0].heats[0].warmup_settled);
  EXPECT_LT(latency(rows[0]).p99, 5 * 1.05);
}

TEST(Schedule, TimesThatNeverStopFallingAreRecorded) {
  FakeTrack track({FakeRuntime{.call_s = 1e-4, .cold_penalty = 3000, .cold_calls = 20}});
  EXPECT_FALSE(track.race({.budget_s = 20})[0].heats[0].warmup_settled);
}

TEST(Schedule, EveryShapeIsTimedEquallyOften) {
  FakeTrack track({FakeRuntime{.call_s = 0.013}});
  const auto rows = track.race({.budget_s = 10, .group = 7});
  for (const std::vector<double>& round : rows[0].heats[0].model.times_ms) {
    EXPECT_EQ(round.size() % 7, 0);
  }
}

TEST(Schedule, AnInterruptKeepsTheRoundsThatEverybodyFinished) {
  FakeTrack track(std::vector<FakeRuntime>(2));
  track.interrupt_at_s = 5;
  std::vector<Contestant> rows = track.new_rows();
  Progress silent;
  EXPECT_THROW(run_heats(rows, track, {.budget_s = 60}, silent), Interrupted);
  ASSERT_GE(rows[0].heats.size(), 2);
  ASSERT_EQ(rows[0].heats.size(), rows[1].heats.size());
  EXPECT_EQ(rows[0].heats.back().model.times_ms.size(), rows[1].heats.back().model.times_ms.size());
}

TEST(Schedule, AllLooksTogetherSpendNoMoreThanHalfTheErrorRate) {
  double spent = 0;
  for (int64_t heats = 1; heats < 1'000'000; ++heats) {
    spent += look_share(heats);
  }
  EXPECT_LE(spent, 0.5);
  EXPECT_GT(spent, 0.49);
}

TEST(Schedule, EverybodyServesTheSameRequestsSoUnlikeOnesCancelOut) {
  FakeTrack track({{.call_s = 0.010}, {.call_s = 0.012}});
  track.decode_s = {0.001, 0.030, 0.002, 0.007, 0.010};
  const std::vector<Contestant> rows = track.race(
      {.budget_s = 30, .end_to_end = true, .processing_s = 0.01, .boundary = Boundary::end_to_end});
  for (size_t heat = 0; heat < rows[0].heats.size(); ++heat) {
    const Heat& ours = rows[0].heats[heat];
    const Heat& theirs = rows[1].heats[heat];
    ASSERT_EQ(ours.stages.size(), theirs.stages.size());
    for (size_t request = 0; request < ours.stages.size(); ++request) {
      ASSERT_EQ(ours.stages[request].decode, theirs.stages[request].decode);
    }
  }
  EXPECT_NEAR(track.now_s(), 30, 1);
  EXPECT_NEAR(rows[0].latency_ms->p50, 10, 0.01);
  EXPECT_NEAR(rows[0].end_to_end_ms->p50, 17, 0.01);
  EXPECT_NEAR(rows[0].stages_ms.decode, 10, 0.3);
  EXPECT_NEAR(rows[0].stages_ms.total(), rows[0].end_to_end_ms->mean, 1e-9);
  const Comparison pair = compare_all(rows, 0.03, Boundary::end_to_end).at(0);
  EXPECT_EQ(pair.outcome, Outcome::faster);
  EXPECT_GT(pair.ratio, compare_all(rows, 0.03).at(0).ratio + 0.03);
}

TEST(Schedule, AnInterruptionKeepsOnlyWholeRoundsOfRequests) {
  FakeTrack track(std::vector<FakeRuntime>(2));
  track.interrupt_at_s = 1.15;
  std::vector<Contestant> rows = track.new_rows();
  Progress silent;
  EXPECT_THROW(run_heats(rows, track, {.budget_s = 60, .end_to_end = true}, silent), Interrupted);
  std::ranges::for_each(rows, summarise_heats);
  EXPECT_EQ(rows[0].end_to_end_ms->count, rows[1].end_to_end_ms->count);
  EXPECT_EQ(rows[0].end_to_end_ms->count, std::ssize(rows[0].heats.at(0).stages));
}

TEST(Summary, EachSampleCountsForTheShapeThatItsTurnHad) {
  Contestant row{.heats = {{.model = {{{1, 9, 1}, {9, 1, 1}}, {0, 4}}}}};
  summarise_heats(row);
  summarise_shapes(row, {{"a", {{1, 2}}}, {"b", {{1, 1}}}, {"c", {{1, 2}}}});
  ASSERT_EQ(row.by_shape.size(), 2);
  EXPECT_EQ(row.by_shape[0].shapes, (std::vector<Shape>{{1, 1}}));
  EXPECT_EQ(row.by_shape[0].latency_ms->min, 9);
  EXPECT_EQ(row.by_shape[1].latency_ms->max, 1);
  EXPECT_EQ(row.by_shape[1].latency_ms->count, 4);
}

}  // namespace
}  // namespace runoff
