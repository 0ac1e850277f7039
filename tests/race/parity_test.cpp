#include "race/parity.h"

#include <gmock/gmock.h>

#include "base/random.h"
#include "race/parity_error.h"

namespace runoff {
namespace {

using testing::HasSubstr;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

Tensor noise(const Shape& shape, uint64_t seed = 0, double scale = 1) {
  Random random(seed);
  Tensor tensor(DType::float32, shape);
  std::generate_n(tensor.data<float>(), tensor.size(), [&] { return scale * random.normal(); });
  return tensor;
}

Tensor changed(const Tensor& tensor, int64_t index, float value) {
  Tensor copy = tensor.clone();
  copy.data<float>()[index] = value;
  return copy;
}

Tensor integers(const Shape& shape, const std::vector<int64_t>& values) {
  return Tensor::of(DType::int64, shape, values);
}

Judgement judge_one(const Tensor& got, const Tensor& want, const ParityRules& rules = {},
                    const Answers& operands = {}) {
  return judge({{{"y", got}}}, {{{"y", want}}}, rules, operands);
}

TEST(Parity, PassesRoundingNoiseAndCatchesOnePercentAtAnyScale) {
  Random random(3);
  for (int trial = 0; trial < 100; ++trial) {
    const Shape shape = {random.between(1, 3), random.between(1, 20), random.between(2, 40)};
    const double scale = std::pow(10, random.between(-12, 12));
    const Tensor want = noise(shape, trial, scale);
    Tensor got = want.clone();
    for (int64_t index = 0; index < got.size(); ++index) {
      got.data<float>()[index] += static_cast<float>(1e-5 * scale * random.normal());
    }
    ASSERT_EQ(judge_one(got, want).status, Status::ok);
    got.data<float>()[random.between(0, got.size() - 1)] += static_cast<float>(0.01 * scale);
    ASSERT_EQ(judge_one(got, want).status, Status::mismatch);
  }
}

TEST(Parity, SeesAWrongProbabilityBesidePixelValues) {
  Random random(4);
  Tensor want(DType::float32, {1, 84, 100});
  for (int64_t index = 0; index < want.size(); ++index) {
    want.data<float>()[index] = static_cast<float>(random.uniform() * (index < 400 ? 640 : 1));
  }
  const Judgement judgement = judge_one(changed(want, 5003, want.at<float>(5003) + 0.02F), want);
  EXPECT_EQ(judgement.status, Status::mismatch);
  EXPECT_THAT(judgement.reason, HasSubstr("at [0,50,3]"));
  EXPECT_EQ(judge_one(changed(want, 3, want.at<float>(3) + 0.02F), want).status, Status::ok);
}

TEST(Parity, AChannelThatReluClippedTakesTheScaleOfItsPeers) {
  Tensor want = noise({64, 49});
  std::fill_n(want.data<float>(), 49, 0);
  want.data<float>()[5] = 0.0016F;
  EXPECT_EQ(judge_one(changed(want, 5, 0.00163F), want).status, Status::ok);
  EXPECT_EQ(judge_one(changed(want, 5, 0.0116F), want).status, Status::mismatch);
}

TEST(Parity, ASparseChannelWithEnoughValuesKeepsItsOwnScale) {
  Tensor want = noise({64, 100});
  std::fill_n(want.data<float>(), 100, 0);
  std::fill_n(want.data<float>(), 40, 0.002F);
  EXPECT_EQ(judge_one(changed(want, 5, 0.00202F), want).status, Status::mismatch);
}

TEST(Parity, SeesAWrongScoreAmongDetectionsPaddedWithZeros) {
  Tensor want(DType::float32, {300, 5});
  for (int64_t index = 0; index < 500; ++index) {
    want.data<float>()[index] = index % 5 == 4 ? 0.5F : 600;
  }
  EXPECT_EQ(judge_one(changed(want, 4, 0.52F), want).status, Status::mismatch);
}

TEST(Parity, NamesWhatDiffersBeforeAnyValue) {
  const Tensor want = noise({2, 3});
  EXPECT_THAT(judge_one(want.reshaped({3, 2}), want).reason, HasSubstr("shape 3x2, not 2x3"));
  EXPECT_THAT(judge_one(want.cast(DType::float64), want).reason, HasSubstr("type float64"));
  EXPECT_THAT(judge({{{"z", want}}}, {{{"y", want}}}, {}).reason, HasSubstr("is missing"));
}

TEST(Parity, MatchesOutputsByName) {
  const Tensor a = noise({4}, 1);
  const Tensor b = noise({4}, 2);
  EXPECT_EQ(judge({{{"b", b}, {"a", a}}}, {{{"a", a}, {"b", b}}}, {}).status, Status::ok);
  EXPECT_EQ(judge({{{"b", a}, {"a", b}}}, {{{"a", a}, {"b", b}}}, {}).status, Status::mismatch);
}

TEST(Parity, ComparesIntegersAsIntegers) {
  const int64_t large = int64_t{1} << 60;
  EXPECT_EQ(judge_one(integers({1}, {large + 1}), integers({1}, {large})).status, Status::mismatch);
}

TEST(Parity, NonFiniteValuesMustMatchInPlace) {
  const Tensor want = changed(noise({50}), 7, -infinity);
  EXPECT_EQ(judge_one(want, want).status, Status::ok);
  EXPECT_EQ(judge_one(changed(want, 7, infinity), want).status, Status::mismatch);
  EXPECT_EQ(judge_one(changed(want, 8, nan), want).status, Status::mismatch);
  EXPECT_EQ(judge_one(want, changed(want, 8, nan)).status, Status::mismatch);
  // An infinity in the scale would forgive everything.
  EXPECT_EQ(judge_one(changed(want, 9, 50), want).status, Status::mismatch);
}

TEST(Parity, AllNaNOrEmptyProvesNothing) {
  const Tensor nans = Tensor::of(DType::float32, {2}, std::vector{nan, nan});
  EXPECT_EQ(judge_one(nans, nans).status, Status::inconclusive);
  EXPECT_EQ(judge_one(noise({0, 4}), noise({0, 4})).status, Status::inconclusive);
  EXPECT_EQ(judge_one(noise({0, 4}), noise({1, 4})).status, Status::mismatch);
}

TEST(Parity, ASmallOutputTakesItsScaleFromAllSamples) {
  const auto scalar = [](float value) {
    return TensorSet{{"y", Tensor::of(DType::float32, {1}, std::vector{value})}};
  };
  EXPECT_EQ(judge({scalar(2e-6F), scalar(1)}, {scalar(1e-6F), scalar(1)}, {}).status, Status::ok);
  EXPECT_EQ(judge({scalar(2e-6F)}, {scalar(1e-6F)}, {}).status, Status::mismatch);
}

TEST(Parity, AFewRowsAfterADiscreteChoiceAreInconclusive) {
  const Tensor want = noise({900, 4});
  ParityRules rules;
  rules.choices["y"] = {.op_type = "TopK"};
  const Tensor few = changed(changed(want, 0, 9), 400, 9);
  EXPECT_THAT(judge_one(few, want, rules).reason, HasSubstr("2 of 900 rows after TopK"));
  EXPECT_EQ(judge_one(few, want, rules).status, Status::inconclusive);
  EXPECT_EQ(judge_one(few, want).status, Status::mismatch);
  EXPECT_EQ(judge_one(noise({900, 4}, 1), want, rules).status, Status::mismatch);
  EXPECT_EQ(judge_one(changed(want, 0, nan), want, rules).status, Status::mismatch);
}

TEST(Parity, ABlankMaskIsAMismatchHoweverFewPixelsItMisses) {
  ParityRules rules;
  rules.choices["y"] = {.op_type = "Greater", .direct = true};
  const auto mask = [](int64_t pixels) {
    Tensor tensor(DType::uint8, {256, 256});
    std::fill_n(tensor.data<uint8_t>(), pixels, 1);
    return tensor;
  };
  EXPECT_EQ(judge_one(mask(0), mask(71), rules).status, Status::mismatch);
  EXPECT_EQ(judge_one(mask(66), mask(71), rules).status, Status::inconclusive);
}

TEST(Parity, AnIndexOfAnEqualValueIsATie) {
  ParityRules rules;
  rules.choices["y"] = {.op_type = "TopK", .direct = true};
  rules.choices["y"].selection = {.operand = "x", .axis = -1};
  const Answers operands = {{{"x", Tensor::of(DType::float32, {1, 4}, std::vector{5, 5, 5, 1})}}};
  const Tensor want = integers({1, 2}, {0, 1});
  const Judgement tie = judge_one(integers({1, 2}, {2, 0}), want, rules, operands);
  EXPECT_EQ(tie.status, Status::ok);
  EXPECT_THAT(tie.reason, HasSubstr("2 ties"));
  for (const std::vector<int64_t>& wrong : {std::vector<int64_t>{0, 3}, {2, 2}, {1, 1}, {0, 9}}) {
    EXPECT_EQ(judge_one(integers({1, 2}, wrong), want, rules, operands).status, Status::mismatch)
        << wrong[0];
  }
}

TEST(ParityError, IsTheDifferenceOverTheLargestOfValueAndLocalScale) {
  std::vector<float> values(64, 100);
  std::fill(values.begin() + 32, values.end(), 2);
  values[63] = 0;
  const Tensor want = Tensor::of(DType::float32, {2, 32}, values);
  const std::vector<float> errors = element_errors(changed(changed(want, 0, 101), 63, 1), want, 0);
  EXPECT_FLOAT_EQ(errors[0], 0.01F);
  EXPECT_FLOAT_EQ(errors[63], static_cast<float>(1 / std::sqrt(4.0 * 31 / 32)));
  EXPECT_EQ(errors[1], 0);
}

}  // namespace
}  // namespace runoff
