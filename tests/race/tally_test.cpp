#include "race/tally.h"

#include <gmock/gmock.h>

#include "base/testing.h"

namespace runoff {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Field;

auto is_near(double value) {
  return Field(&Score::value, DoubleNear(value, 1e-6));
}

// Of ten classes, with falling scores.
Prediction ranking(const std::vector<int64_t>& classes) {
  Prediction prediction{.class_count = 10};
  float score = 0.5;
  for (const int64_t index : classes) {
    prediction.guesses.push_back({index, score, score});
    score /= 2;
  }
  return prediction;
}

Agreement compare(Task task, const Prediction& got, const Prediction& want) {
  const Processing processing{.task = task};
  Tally tally(processing);
  tally.add({"input"}, got, &want);
  return tally.conclude();
}

TEST(Tally, CountsAgreementAndAccuracyAndNamesTheWorstFirst) {
  const Processing processing{.task = Task::classify, .class_of_label = {{"one", 1}}};
  const Prediction want = ranking({1, 2, 3, 4, 5});
  Tally tally(processing);
  tally.add({"same", "one"}, want, &want);
  tally.add({"swapped", "one"}, ranking({2, 1, 3, 4, 5}), &want);
  tally.add({"lost", "one"}, ranking({9, 8, 7, 6, 5}), &want);
  tally.add({"unlabelled", "stray"}, want, &want);
  const Agreement found = tally.conclude();
  EXPECT_THAT(found.scores, ElementsAre(is_near(0.5), is_near(0.75)));
  EXPECT_THAT(found.accuracy, ElementsAre(is_near(1.0 / 3), is_near(2.0 / 3)));
  EXPECT_EQ(found.labelled, 3);
  EXPECT_THAT(found.worst,
              ElementsAre(Field(&WorstInput::name, "lost"), Field(&WorstInput::name, "swapped")));
}

TEST(Tally, ATieInTheReferenceIsNoDisagreement) {
  Prediction want = ranking({1, 2});
  want.guesses[1].score = want.guesses[0].score;
  EXPECT_EQ(compare(Task::classify, ranking({2, 1}), want).scores[0].value, 0);
  want.guesses[1].value = want.guesses[0].value;
  EXPECT_EQ(compare(Task::classify, ranking({2, 1}), want).scores[0].value, 1);
}

TEST(Tally, MatchesBoxesByClassAndOverlapInAnyOrder) {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    Prediction want;
    for (int64_t count = random.between(1, 30); count > 0; --count) {
      const auto left = static_cast<float>(random.uniform(0, 50));
      want.boxes.push_back({{left, 0, left + 20, 20}, random.between(0, 2), 0.9F});
    }
    Prediction got = want;
    random.shuffle(got.boxes);
    EXPECT_THAT(compare(Task::detect, got, want).scores, ElementsAre(is_near(1), is_near(1)));
    got.boxes[0].class_index = 7;
    const Agreement found = compare(Task::detect, got, want);
    EXPECT_THAT(found.scores[0], is_near(1 - 1 / static_cast<double>(want.boxes.size())));
    EXPECT_THAT(found.worst.at(0).detail, testing::HasSubstr("adds class 7"));
  }
}

TEST(Tally, ABoxMatchesOnlyOnceAndOneAtTheThresholdNeedNot) {
  const Box box{{0, 0, 10, 10}, 0, 0.9F};
  const Box shifted{{0, 0, 10, 8}, 0, 0.9F};
  const Box faint{{50, 50, 60, 60}, 0, 0.505F};
  EXPECT_THAT(compare(Task::detect, {.boxes = {shifted, faint}}, {.boxes = {box, box}}).scores,
              ElementsAre(is_near(2.0 / 3), is_near(0.8)));
}

TEST(Tally, ASmallClassWeighsAsMuchAsTheBackground) {
  Prediction want{.mask = {10, 10, std::vector<uint16_t>(100)}};
  const Prediction blank = want;
  want.mask.classes[0] = 1;
  EXPECT_THAT(compare(Task::segment, blank, want).scores,
              ElementsAre(is_near(0.495), is_near(0.99)));
}

TEST(Tally, NothingFoundOnBothSidesProvesNothing) {
  const Prediction blank{.mask = {2, 2, std::vector<uint16_t>(4)}};
  EXPECT_TRUE(compare(Task::segment, blank, blank).scores.empty());
  EXPECT_TRUE(compare(Task::detect, {}, {}).scores.empty());
}

TEST(Tally, GivesTheMeanAndTheLeastCosine) {
  const Processing processing{.task = Task::embed};
  const Prediction want{.embedding = {2, 0}};
  Tally tally(processing);
  tally.add({"scaled"}, {.embedding = {5, 0}}, &want);
  tally.add({"turned"}, {.embedding = {3, 4}}, &want);
  EXPECT_THAT(tally.conclude().scores, ElementsAre(is_near(0.8), is_near(0.6)));
  EXPECT_EQ(compare(Task::embed, {.embedding = {std::nanf(""), 0}}, want).scores[0].value, 0);
}

}  // namespace
}  // namespace runoff
