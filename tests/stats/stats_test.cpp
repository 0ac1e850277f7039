#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"
#include "stats/descriptive.h"
#include "stats/interval.h"

namespace runoff::stats {
namespace {

TEST(Descriptive, MatchesValuesWorkedOutByHand) {
  const std::vector<double> values = {2, 4, 4, 4, 5, 5, 7, 9};
  EXPECT_DOUBLE_EQ(mean(values), 5);
  EXPECT_DOUBLE_EQ(standard_deviation(values), std::sqrt(32.0 / 7));
  EXPECT_DOUBLE_EQ(median({9, 2, 5, 4}), 4.5);
  EXPECT_DOUBLE_EQ(quantile(values, 0.95), 8.3);
}

TEST(Descriptive, OneValueHasNoSpread) {
  const std::vector<double> one = {3};
  EXPECT_EQ(standard_deviation(one), 0);
  EXPECT_EQ(quantile(one, 0.99), 3);
}

TEST(Descriptive, QuantilesRiseFromTheLeastValueToTheLargest) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> values(random.between(1, 50));
    std::ranges::generate(values, [&] { return std::exp(5 * random.normal()); });
    std::ranges::sort(values);
    double previous = values.front();
    for (int percent = 0; percent <= 100; ++percent) {
      const double value = quantile(values, percent / 100.0);
      ASSERT_GE(value, previous);
      previous = value;
    }
    ASSERT_EQ(previous, values.back());
  }
}

TEST(Descriptive, TailsNeedTheirStatedSamples) {
  EXPECT_EQ(samples_needed(0.95), 72);
  EXPECT_EQ(samples_needed(0.99), 368);
}

TEST(Interval, CriticalValuesMatchThePrintedTables) {
  EXPECT_NEAR(student_critical(1, 0.05), 12.706, 1e-3);
  EXPECT_NEAR(student_critical(11, 0.05), 2.201, 1e-3);
  EXPECT_NEAR(student_critical(30, 0.01), 2.750, 1e-3);
}

TEST(Interval, IsSymmetricInTheLogarithm) {
  const RatioEstimate estimate = estimate_ratio(std::vector{0.1, 0.2, 0.3}, 0.05);
  const double margin = 4.302653 * 0.1 / std::sqrt(3);
  EXPECT_NEAR(estimate.ratio, std::exp(0.2), 1e-12);
  EXPECT_NEAR(estimate.low.value_or(0), std::exp(0.2 - margin), 1e-6);
  EXPECT_NEAR(estimate.high.value_or(0), std::exp(0.2 + margin), 1e-6);
}

TEST(Interval, OneObservationGivesNone) {
  const RatioEstimate estimate = estimate_ratio(std::vector{0.5}, 0.05);
  EXPECT_FALSE(estimate.low || estimate.high);
}

}  // namespace
}  // namespace runoff::stats
