// From outputs to predictions.
#include <gmock/gmock.h>

#include <algorithm>

#include "base/testing.h"
#include "workload/tasks/classes.h"
#include "workload/tasks/prediction.h"

namespace runoff {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

constexpr double infinity = std::numeric_limits<double>::infinity();
// A picture of 200x100, halved and padded into an input of 100x100.
constexpr Framing letterbox{200, 100, 100, 100, 0.5, 0.5, 0, 25};

Tensor floats(const Shape& shape, const Values& values) {
  return Tensor::of(DType::float32, shape, values);
}

std::vector<Prediction> predict(const Processing& processing, const Tensor& output) {
  return postprocess(processing, {.framings = {letterbox}}, {{"y", output}});
}

std::vector<int64_t> classes_of(const Prediction& prediction) {
  std::vector<int64_t> classes;
  for (const Guess& guess : prediction.guesses) {
    classes.push_back(guess.class_index);
  }
  for (const Box& box : prediction.boxes) {
    classes.push_back(box.class_index);
  }
  return classes;
}

std::vector<float> corners(const Area& area) {
  return {area.left, area.top, area.right, area.bottom};
}

TEST(Classify, RanksAsASortWouldAndGivesTheSoftmax) {
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    Values logits(random.between(2, 40));
    double total = 0;
    for (double& logit : logits) {
      logit = static_cast<double>(random.between(-90, -2));
      total += std::exp(logit);
    }
    const Prediction got =
        predict({.task = Task::classify}, floats({1, std::ssize(logits)}, logits))[0];
    Values sorted = logits;
    std::ranges::sort(sorted, std::greater());
    ASSERT_EQ(got.guesses.size(), std::min<size_t>(logits.size(), 5));
    for (size_t place = 0; place < got.guesses.size(); ++place) {
      EXPECT_EQ(logits[got.guesses[place].class_index], sorted[place]);
      EXPECT_NEAR(got.guesses[place].score, std::exp(sorted[place]) / total, 1e-6);
    }
  }
}

TEST(Classify, LeavesProbabilitiesAlone) {
  const Prediction got = predict({.task = Task::classify}, floats({1, 3}, {0.1, 0.7, 0.2}))[0];
  EXPECT_FLOAT_EQ(got.guesses[0].score, 0.7F);
}

TEST(Classify, RanksNanLastAndInfinityFirst) {
  const Prediction got =
      predict({.task = Task::classify}, floats({1, 3}, {std::nan(""), 1, infinity}))[0];
  EXPECT_THAT(classes_of(got), ElementsAre(2, 1, 0));
  EXPECT_EQ(got.guesses[0].score, 1);
}

TEST(Classify, TakesOneValueForTwoClasses) {
  const auto got = predict({.task = Task::classify}, floats({2, 1}, {-2, 2}));
  EXPECT_THAT(classes_of(got[0]), ElementsAre(0, 1));
  EXPECT_THAT(classes_of(got[1]), ElementsAre(1, 0));
}

TEST(Classify, NamesTheOutputsThatDoNotSuit) {
  EXPECT_TRUE(fails_with("gives \"y\"", [] {
    predict({.task = Task::classify}, counting(DType::float32, {1, 3, 4}));
  }));
}

// [1, 4 + 2, candidates], from rows of x, y, width, height and two scores, with empty ones added.
Tensor yolo_output(std::vector<Values> candidates) {
  candidates.resize(std::max<size_t>(candidates.size(), 20), Values(6));
  Values values;
  for (size_t field = 0; field < 6; ++field) {
    for (const Values& candidate : candidates) {
      values.push_back(candidate[field]);
    }
  }
  return floats({1, 6, std::ssize(candidates)}, values);
}

TEST(Detect, SuppressesWithinAClassAndUndoesTheLetterbox) {
  const Prediction got = predict({.task = Task::detect}, yolo_output({{51, 50, 20, 20, 0.8, 0},
                                                                      {50, 50, 20, 20, 0.9, 0},
                                                                      {50, 50, 20, 20, 0, 0.7},
                                                                      {95, 30, 20, 20, 0.6, 0},
                                                                      {10, 50, 9, 9, 0.4, 0}}))[0];
  ASSERT_THAT(classes_of(got), ElementsAre(0, 1, 0));
  EXPECT_THAT(corners(got.boxes[0].area), ElementsAre(80, 30, 120, 70));
  EXPECT_THAT(corners(got.boxes[2].area), ElementsAre(170, 0, 200, 30));
}

TEST(Detect, KeepsTheSameBoxesInAnyOrderAndNoneThatOverlap) {
  Random random(2);
  const Processing processing{.task = Task::detect};
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<Values> candidates(60);
    for (Values& candidate : candidates) {
      candidate = {random.uniform(40, 60), random.uniform(45, 55), random.uniform(20, 30),
                   random.uniform(20, 30), random.uniform(),       random.uniform()};
    }
    const std::vector<Box> boxes = predict(processing, yolo_output(candidates))[0].boxes;
    random.shuffle(candidates);
    const std::vector<Box> again = predict(processing, yolo_output(candidates))[0].boxes;
    ASSERT_GT(boxes.size(), 1U);
    ASSERT_TRUE(std::ranges::equal(boxes, again, {}, &Box::score, &Box::score));
    for (size_t index = 0; index < boxes.size(); ++index) {
      for (const Box& better : std::span(boxes).first(index)) {
        EXPECT_TRUE(better.class_index != boxes[index].class_index ||
                    overlap_of(better.area, boxes[index].area) <= 0.7001);
      }
    }
  }
}

TEST(Detect, MultipliesByObjectnessAndTakesFinishedBoxes) {
  const Prediction old = predict({.task = Task::detect, .outputs = {.boxes = BoxFormat::yolov5}},
                                 floats({1, 1, 7}, {50, 50, 20, 20, 0.75, 0.1, 0.8}))[0];
  ASSERT_THAT(classes_of(old), ElementsAre(1));
  EXPECT_FLOAT_EQ(old.boxes[0].score, 0.6F);

  Values finished = {40, 40, 60, 60, 0.9, 17};
  finished.resize(60);
  const Prediction got = predict({.task = Task::detect}, floats({1, 10, 6}, finished))[0];
  ASSERT_THAT(classes_of(got), ElementsAre(17));
  EXPECT_THAT(corners(got.boxes[0].area), ElementsAre(80, 30, 120, 70));
}

TEST(Detect, TakesFinishedBoxesThatCarryTheWeightsOfMasks) {
  Values finished = {40, 40, 60, 60, 0.9, 17, 5, 5};
  finished.resize(80);
  const TensorSet outputs = {{"y", floats({1, 10, 8}, finished)},
                             {"masks", counting(DType::float32, {1, 2, 4, 4})}};
  EXPECT_THAT(
      classes_of(postprocess({.task = Task::detect}, {.framings = {letterbox}}, outputs)[0]),
      ElementsAre(17));
}

TEST(Detect, AsksWhereTheShapeCannotTellOfObjectness) {
  EXPECT_TRUE(fails_with("--boxes yolo", [] {
    predict({.task = Task::detect}, counting(DType::float32, {1, 13 * 13 + 7 * 7 + 4 * 4, 9}));
  }));
}

TEST(Detect, PassesOverTheQueriesOfDetrThatFindNoObject) {
  const TensorSet outputs = {
      {"pred_boxes", floats({1, 2, 4}, {0.1, 0.1, 0.1, 0.1, 0.5, 0.5, 0.25, 0.25})},
      {"logits", floats({1, 2, 4}, {0, 0, 0, 9, 0, 0, 9, 0})}};
  const Prediction got = postprocess({.task = Task::detect}, {.framings = {letterbox}}, outputs)[0];
  ASSERT_THAT(classes_of(got), ElementsAre(2));
  EXPECT_THAT(corners(got.boxes[0].area), ElementsAre(75, 25, 125, 75));
}

TEST(Segment, TakesTheBestClassAndCutsThePaddingOff) {
  const Mask mask =
      predict({.task = Task::segment},
              floats({1, 2, 4, 2}, {0, 0, 1, 0, 0, 1, 0, 0, 9, 9, 0, 1, 1, 0, 9, 9}))[0]
          .mask;
  EXPECT_THAT(mask.classes, ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(corners(mask.area), ElementsAre(0, 0, 200, 100));
}

TEST(Segment, FindsTheChannelsOfAnOutputThatHasTheInputsSides) {
  const Tensor last = counting(DType::float32, {1, 100, 100, 3});
  EXPECT_THAT(predict({.task = Task::segment}, last)[0].mask.classes, testing::Each(2));
}

TEST(Segment, ThresholdsOneChannelAsLogitsOrAsScores) {
  const auto mask_of = [](double low, double high) {
    return predict({.task = Task::segment}, floats({1, 1, 4, 1}, {0, low, high, 0}))[0]
        .mask.classes;
  };
  EXPECT_THAT(mask_of(-0.1, 0.1), ElementsAre(0, 1));
  EXPECT_THAT(mask_of(0.4, 0.6), ElementsAre(0, 1));
}

TEST(Embed, PoolsOverTheTokensThatAreNotPadding) {
  const auto pooled = [](Pooling pooling, bool unit_length) {
    const Prepared prepared{
        {{"attention_mask", Tensor::of(DType::int64, {1, 3}, Values{1, 1, 0})}}};
    return postprocess(
               {.task = Task::embed, .outputs = {.pooling = pooling, .unit_length = unit_length}},
               prepared, {{"y", floats({1, 3, 2}, {2, 5, 4, 3, 99, 99})}})[0]
        .embedding;
  };
  EXPECT_THAT(pooled(Pooling::mean, false), ElementsAre(3, 4));
  EXPECT_THAT(pooled(Pooling::first, false), ElementsAre(2, 5));
  EXPECT_THAT(pooled(Pooling::last, false), ElementsAre(4, 3));
  EXPECT_THAT(pooled(Pooling::max, false), ElementsAre(4, 5));
  EXPECT_THAT(pooled(Pooling::mean, true), Pointwise(FloatNear(1e-6), {0.6F, 0.8F}));
}

// Under the sanitizers, this shows that no shape or value leads outside a tensor.
TEST(Tasks, GivePredictionsOrAnInputErrorForAnyOutputs) {
  Random random(3);
  int predicted = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const Processing processing{.task = static_cast<Task>(random.between(1, 4)),
                                .outputs = {.boxes = static_cast<BoxFormat>(random.between(0, 4))}};
    TensorSet outputs;
    for (int64_t count = random.between(1, 2); count > 0; --count) {
      Shape shape = random_shape(random);
      if (!shape.empty() && random.between(0, 1) == 0) {
        shape.back() = random.between(4, 8);
      }
      Tensor tensor(random.between(0, 3) == 0 ? DType::uint8 : DType::float32, shape);
      std::generate_n(tensor.data(), tensor.bytes().size(),
                      [&] { return static_cast<std::byte>(random.between(0, 255)); });
      outputs.push_back({text("y{}", count), tensor});
    }
    try {
      predicted += postprocess(processing, {.framings = {letterbox}}, outputs).empty() ? 0 : 1;
    } catch (const InputError&) {
      continue;
    }
  }
  EXPECT_GT(predicted, 500);
}

using Matches = std::map<std::string, int64_t>;

TEST(Classes, MatchByNameSynonymOrWordnetIdButNotWhenAmbiguous) {
  std::vector<std::string> notes;
  const std::vector<std::string> classes = {"n02123045 tabby, tabby cat", "crane", "crane", "Cup"};
  EXPECT_EQ(match_labels({"n02123045", "Tabby_cat", "crane", "cup"}, classes, 4, notes),
            (Matches{{"n02123045", 0}, {"Tabby_cat", 0}, {"cup", 3}}));
  EXPECT_THAT(notes, ElementsAre(testing::HasSubstr("\"crane\"")));
}

TEST(Classes, AreNumbersOrElseOneForEachClassInSortedOrder) {
  std::vector<std::string> notes;
  EXPECT_EQ(match_labels({"2", "10"}, {}, 11, notes), (Matches{{"2", 2}, {"10", 10}}));
  EXPECT_TRUE(notes.empty());
  EXPECT_EQ(match_labels({"good", "bad"}, {}, 2, notes), (Matches{{"bad", 0}, {"good", 1}}));
  EXPECT_EQ(match_labels({"good", "bad"}, {}, 3, notes), Matches());
  EXPECT_EQ(match_labels({"1", "2", "about 0"}, {}, 3, notes), (Matches{{"1", 1}, {"2", 2}}));
  EXPECT_EQ(match_labels({"9", "10"}, {}, 2, notes), Matches());
  EXPECT_EQ(notes.size(), 4U);
}

}  // namespace
}  // namespace runoff
