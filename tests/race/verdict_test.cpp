#include <gmock/gmock.h>

#include "race/cautions.h"
#include "race/made_up_result.h"

namespace runoff {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Verdict, NamesTheWinnerWithItsLeadAndInterval) {
  const Verdict verdict = concluded(made_up_result({{"b", 15}, {"a", 10}, {"c", 15.1}})).verdict;
  EXPECT_EQ(verdict.winner, "a");
  EXPECT_EQ(verdict.text, "Use a: 1.50x faster than b (95% interval 1.50 to 1.50). b and c tie.");
}

TEST(Verdict, ColdStartAndThenMemoryBreakATie) {
  Verdict verdict = concluded(made_up_result({{"a", 10, 0.001, 500}, {"b", 10.1}})).verdict;
  EXPECT_EQ(verdict.winner, "b");
  EXPECT_THAT(verdict.tied, ElementsAre("a"));
  EXPECT_THAT(verdict.text, HasSubstr("starts sooner"));
  verdict = concluded(made_up_result({{"a", 10}, {"b", 10.1, 0.001, 100, 50}})).verdict;
  EXPECT_EQ(verdict.winner, "b");
  EXPECT_THAT(verdict.text, HasSubstr("needs less memory"));
}

TEST(Verdict, AnUndecidedLeadIsNoTieAndSaysWhatWouldSettleIt) {
  const Result result = concluded(made_up_result({{"a", 10, 0.2, 500}, {"b", 10.5, 0.2, 500}}));
  ASSERT_EQ(result.comparisons[0].outcome, Outcome::undecided);
  EXPECT_EQ(result.verdict.winner, result.comparisons[0].ratio < 1 ? "a" : "b");
  EXPECT_THAT(result.verdict.tied, IsEmpty());
  EXPECT_THAT(result.verdict.text, testing::ContainsRegex("undecided.*--time [0-9]+ "));
}

TEST(Verdict, ALowerPrecisionWinsOnlyIfAllowed) {
  Result result = made_up_result({{"full", 10}, {"small", 5}});
  result.contestants[1].precision = "int8";
  result.contestants[1].precision_allowed = false;
  EXPECT_EQ(concluded(result).verdict.winner, "full");
  EXPECT_THAT(concluded(result).verdict.text, HasSubstr("--allow-precision int8"));
  result.contestants.erase(result.contestants.begin());
  EXPECT_EQ(concluded(result).verdict.winner, std::nullopt);
}

TEST(Verdict, CarriesTheDoubtAboutAWinnersParity) {
  Result result = made_up_result({{"a", 10}, {"b", 20}});
  result.contestants[0].status = Status::inconclusive;
  EXPECT_THAT(concluded(result).verdict.text, HasSubstr("parity of a is inconclusive"));
}

TEST(Verdict, EachDeviceHasAWinner) {
  Result result = made_up_result({{"a", 1}, {"b", 20}, {"c", 30}});
  result.contestants[0].device = "cuda";
  const std::map<std::string, std::string> winners = {{"cpu", "b"}, {"cuda", "a"}};
  EXPECT_EQ(concluded(result).verdict.by_device, winners);
}

TEST(Verdict, OnlyANamedContestantFailsTheCommand) {
  Result result = made_up_result({{"a", 10}});
  result.contestants.push_back({.name = "b", .status = Status::mismatch});
  EXPECT_FALSE(has_failed(concluded(result)));
  EXPECT_THAT(concluded(result).verdict.text, HasSubstr("Do not use b"));
  result.contestants[1].named = true;
  EXPECT_TRUE(has_failed(concluded(result)));
  EXPECT_TRUE(has_failed(concluded(made_up_result({}))));
}

TEST(Comparison, ReadsTheSameFromEitherSide) {
  const Result result = concluded(made_up_result({{"a", 10, 0.05}, {"b", 14, 0.05}}));
  const Comparison direct = compare_pair(result.contestants[1], result.contestants[0], 0.05, 0.03);
  const Comparison turned = find_comparison(result.comparisons, "b", "a");
  EXPECT_EQ(turned.outcome, Outcome::slower);
  EXPECT_NEAR(turned.ratio, direct.ratio, 1e-12);
  EXPECT_NEAR(turned.low.value_or(0), direct.low.value_or(1), 1e-12);
}

TEST(Comparison, OverMixedShapesEveryShapeCounts) {
  const auto row = [](const char* name, const std::vector<double>& samples_ms) {
    return Contestant{.name = name,
                      .heats = {3, {.mixed_shapes = true, .model = {{samples_ms}, {0}}}}};
  };
  EXPECT_DOUBLE_EQ(compare_pair(row("a", {1, 1, 148}), row("b", {3, 3, 94}), 0.05, 0.03).ratio,
                   1.5);
}

TEST(Verdict, FromTooFewHeatsIsProvisional) {
  Result result = made_up_result({{"a", 10}, {"b", 20}});
  for (Contestant& row : result.contestants) {
    row.heats.resize(2);
  }
  EXPECT_THAT(concluded(result).verdict.text, testing::ContainsRegex("weaker.*provisional"));
}

TEST(Cautions, AQuietRaceHasNoneAndEachDisturbanceHasItsOwn) {
  Result result = concluded(made_up_result({{"a", 10}}));
  EXPECT_THAT(timing_cautions(result), IsEmpty());
  result.disturbance = disturbance_between({}, {30, 2, 1, 20}, 10);
  result.machine.governor = "powersave";
  result.contestants[0].threads = 1;
  for (Heat& heat : result.contestants[0].heats) {
    heat.cpus_used = 2;
    heat.warmup_settled = false;
  }
  for (const char* words : {"Other programs kept 1.0 CPUs", "steal time", "throttled", "powersave",
                            "2.0 CPUs busy with 1 thread", "still falling"}) {
    EXPECT_THAT(timing_cautions(result), Contains(HasSubstr(words)));
  }
}

}  // namespace
}  // namespace runoff
