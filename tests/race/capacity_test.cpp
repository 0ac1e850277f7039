#include <gmock/gmock.h>

#include "base/testing.h"
#include "race/capacity/advice.h"
#include "race/capacity/arrivals.h"
#include "race/capacity/choice.h"
#include "race/capacity/points.h"
#include "race/capacity/rate_search.h"
#include "race/made_up_result.h"
#include "stats/tail.h"

namespace runoff {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(OpenLoop, PercentilesAreThoseWorkedOutByHand) {
  // 200 requests, 20 ms apart, take 10 ms each. One takes 410, and the next 39 wait behind it.
  struct Hand : Pacer {
    int64_t& clock_ns;
    explicit Hand(int64_t& clock) : clock_ns(clock) {}
    int64_t now_ns() override { return clock_ns; }
    void sleep(int64_t duration_ns) override { clock_ns += duration_ns; }
  };
  int64_t clock_ns = 0;
  const Lane lane = [&](size_t number) {
    clock_ns += number == 50 ? 410'000'000 : 10'000'000;
    return true;
  };
  DriveRequest request{.arrivals_ns = arrival_times_ns(Arrivals::even, 50, 200, 0),
                       .timeout_ns = 1'000'000'000};
  const DriveLog log = drive({&lane, 1}, request, Hand(clock_ns));
  std::vector<LoadPoint> points = {{.trials = {trial_of(request, log, 1, 50)}}};
  request.timeout_ns = 385'000'000;
  points.push_back({.trials = {trial_of(request, log, 1, 50)}});
  summarise_points(points);

  // Sorted, places 160 to 199 hold 20 to 410 ms. p95 lies at place 189.05, and p99 at 197.01.
  EXPECT_DOUBLE_EQ(points[0].latency_ms->p50, 10);
  EXPECT_NEAR(points[0].latency_ms->p95, 310.5, 1e-6);
  EXPECT_NEAR(points[0].latency_ms->p99, 390.1, 1e-6);
  EXPECT_DOUBLE_EQ(points[0].items_per_s, 50);
  EXPECT_TRUE(points[0].keeps_up);
  EXPECT_EQ(points[1].misses, 3);
  EXPECT_NEAR(points[1].latency_ms->p95, 310.5, 1e-6);
  EXPECT_EQ(points[1].latency_ms->p99, INFINITY);
}

TEST(OpenLoop, PoissonArrivalsHaveExponentialGapsAndFollowTheSeed) {
  const std::vector<int64_t> times_ns = arrival_times_ns(Arrivals::poisson, 1000, 20'000, 3);
  std::vector<double> gaps_ms;
  for (size_t index = 1; index < times_ns.size(); ++index) {
    gaps_ms.push_back(static_cast<double>(times_ns[index] - times_ns[index - 1]) / 1e6);
  }
  EXPECT_NEAR(stats::share_above(gaps_ms, 1), std::exp(-1), 0.01);
  EXPECT_NEAR(stats::share_above(gaps_ms, 3), std::exp(-3), 0.005);
  EXPECT_EQ(times_ns, arrival_times_ns(Arrivals::poisson, 1000, 20'000, 3));
  EXPECT_NE(times_ns, arrival_times_ns(Arrivals::poisson, 1000, 20'000, 4));
}

// In an M/M/1 queue with calls of 10 ms, the share of latencies past t is exp(-(100 - rate) t).
LoadTrial exponential_queue(double rate, double duration_s, Random& random) {
  const auto count = static_cast<int64_t>(rate * duration_s);
  std::vector<double> calls_ms(count);
  std::ranges::generate(calls_ms, [&] { return -10 * std::log(1 - random.uniform()); });
  const auto arrivals_ns =
      arrival_times_ns(Arrivals::poisson, rate, count, random.between(0, 1 << 30));
  return {.latency_ms = simulate_queue(arrivals_ns, calls_ms, 1), .utilisation = rate / 100};
}

TEST(RateSearch, ARateThatJustFailsIsSeldomCalledProven) {
  Random random(1);
  for (const double rate : {20, 50, 80}) {
    const double p99_ms = 1e3 * std::log(100) / (100 - rate);
    for (const double requests : {500, 4000}) {
      int proven = 0;
      for (int trial = 0; trial < 200; ++trial) {
        const LoadTrial load = exponential_queue(rate, requests / rate, random);
        proven += stats::tail_p_value(load.latency_ms, p99_ms, 0.01) <= 0.05 ? 1 : 0;
      }
      EXPECT_LE(proven, 16) << rate << "/s, " << requests << " requests";
    }
  }
}

TEST(RateSearch, FindsARateNearTheTruthAndNotAboveIt) {
  constexpr double true_rate = 100 - 4.60517 / 0.1;
  Random random(2);
  int proven = 0;
  int too_high = 0;
  double total = 0;
  for (int run = 0; run < 100; ++run) {
    RateSearch search({parse_requirement("p99:100ms")}, random.uniform(30, 80), 100);
    while (const auto order = search.next()) {
      search.record(exponential_queue(order->rate, 240 * order->time_share, random));
    }
    if (const RateFinding& finding = search.finding(); finding.confidence >= wanted_confidence) {
      ++proven;
      too_high += finding.rate > true_rate ? 1 : 0;
      total += finding.rate.value_or(0);
    }
  }
  EXPECT_GE(proven, 80);
  EXPECT_LE(too_high, 5);
  EXPECT_GT(total / proven, 0.65 * true_rate);
}

TEST(RateSearch, ATrialTooShortToFailDoesNotRaiseTheRate) {
  const auto growth_after = [](size_t requests) {
    RateSearch search({parse_requirement("p99:50ms")}, 10, 20);
    const double first = search.next().value().rate;
    search.record({.latency_ms = std::vector<double>(requests, 1)});
    return search.next().value().rate / first;
  };
  EXPECT_EQ(growth_after(20), 1);
  EXPECT_GT(growth_after(200), 1);
}

TEST(RateSearch, FewRequestsProveNothingAndALimitBelowACallNeverHolds) {
  const auto finding_for = [](double latency_ms) {
    RateSearch search({parse_requirement("p99:50ms")}, 10, 20);
    while (search.next()) {
      search.record({.latency_ms = std::vector<double>(20, latency_ms)});
    }
    return search.finding();
  };
  EXPECT_TRUE(finding_for(49).rate);
  EXPECT_LT(finding_for(49).confidence, 0.5);
  EXPECT_FALSE(finding_for(51).rate);
}

LoadPoint steady_point(const char* name, int64_t batch, int callers, double latency_ms,
                       double memory_mb = 50) {
  return {.name = name,
          .batch = batch,
          .concurrency = callers,
          .trials = {{.latency_ms = std::vector<double>(400, latency_ms),
                      .call_ms = {latency_ms / callers},
                      .answered_per_s = 1e3 * callers / latency_ms}},
          .cold_starts_ms = {100},
          .peaks_mb = {memory_mb}};
}

Result swept_result(Preference prefer, const std::vector<std::string>& requirements = {}) {
  Result result = made_up_result({{"a"}, {"b"}});
  result.method.prefer = prefer;
  std::ranges::transform(requirements, std::back_inserter(result.method.requirements),
                         parse_requirement);
  result.capacity = {.points = {steady_point("a", 1, 1, 10), steady_point("a", 1, 4, 18),
                                steady_point("a", 8, 1, 40, 300), steady_point("b", 1, 1, 20, 20),
                                steady_point("b", 8, 1, 100)}};
  summarise_points(result.capacity->points);
  result.verdict = decide_capacity(result);
  return result;
}

TEST(Capacity, TheFrontLeavesOutTheBeatenAndThoseThatOnlyQueue) {
  const Result result = swept_result(Preference::throughput);
  std::vector<bool> front;
  std::ranges::transform(result.capacity->points, std::back_inserter(front), &LoadPoint::on_front);
  EXPECT_THAT(front, ElementsAre(true, false, true, false, false));
  EXPECT_THAT(choose_finalists(result), ElementsAre(2, 4));
}

TEST(Capacity, RequirementsAndPreferenceChooseThePoint) {
  EXPECT_EQ(swept_result(Preference::throughput).verdict.point, 2);
  EXPECT_EQ(swept_result(Preference::latency).verdict.point, 0);
  EXPECT_EQ(swept_result(Preference::memory).verdict.point, 3);
  EXPECT_EQ(swept_result(Preference::throughput, {"memory:100MB"}).verdict.point, 0);
  const Result result = swept_result(Preference::memory, {"throughput:90/s"});
  EXPECT_EQ(result.verdict.point, 0);
  EXPECT_THAT(result.verdict.text,
              HasSubstr("b is ruled out: its throughput is 80/s, under 90/s."));
  EXPECT_TRUE(has_failed(swept_result(Preference::latency, {"memory:1MB"})));
}

Verdict verdict_under(Preference prefer, const std::vector<std::string>& requirements) {
  Result result = made_up_result(
      {{"quick", 10, 0.001, 900, 400}, {"lean", 20, 0.001, 500, 40}, {"eager", 30, 0.001, 50, 42}});
  result.method.prefer = prefer;
  std::ranges::transform(requirements, std::back_inserter(result.method.requirements),
                         parse_requirement);
  return concluded(result).verdict;
}

TEST(Constraints, TheVerdictSaysWhoWasRuledOutAndByWhat) {
  const Verdict verdict =
      verdict_under(Preference::latency, {"p50:25ms", "memory:0.1GB", "cold_start:.6s"});
  EXPECT_EQ(verdict.winner, "lean");
  EXPECT_THAT(verdict.text,
              HasSubstr("quick is ruled out: its memory is 400 MB, over 100 MB; its cold start is "
                        "900 ms, over 600 ms. eager is ruled out: its p50 is 30.0 ms"));
  EXPECT_THAT(verdict.ruled_out.back().measured, testing::Optional(DoubleNear(30, 0.1)));
  EXPECT_EQ(verdict_under(Preference::latency, {"throughput:101"}).winner, std::nullopt);
  EXPECT_THAT(verdict_under(Preference::latency, {"p99.9:1s"}).text,
              HasSubstr("p99.9 of quick is unproven"));
}

TEST(Constraints, SpeedDecidesAmongThoseThatAreLevelInThePreferredCost) {
  EXPECT_EQ(
      verdict_under(Preference::cold_start, {}).text,
      "Use eager: it starts soonest (50.0 ms, against 500 ms for lean). quick is 3.00x faster.");
  EXPECT_THAT(verdict_under(Preference::memory, {}).text,
              HasSubstr("lean and eager are level in memory, so speed decides. Use lean: 1.50x"));
}

TEST(Constraints, ALimitNeedsAnAmountAndItsUnit) {
  EXPECT_DOUBLE_EQ(parse_requirement("P95: 250 us").limit, 0.25);
  EXPECT_DOUBLE_EQ(parse_requirement("disk:1MiB").limit, 1.048576);
  for (const char* typed :
       {"p99", "p99:50", "p100:1s", "p99:-1ms", "p99:nanms", "memory:5ms", ":"}) {
    EXPECT_TRUE(fails_with("--require", [&] { parse_requirement(typed); })) << typed;
  }
}

}  // namespace
}  // namespace runoff
