#include <gmock/gmock.h>

#include "base/testing.h"
#include "formats/onnx.h"
#include "formats/onnx_writer.h"
#include "training/layers.h"
#include "training/lbfgs.h"
#include "training/metrics.h"
#include "workload/sheets/sheet.h"

namespace runoff::training {
namespace {

Tensor floats_of(const Shape& shape, const std::vector<double>& values) {
  return Tensor::of(DType::float32, shape, values);
}

TEST(Lbfgs, FindsTheLowestPointOfBadlyScaledBowls) {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<float> lowest(random.between(1, 8));
    std::vector<double> steepness;
    for (float& each : lowest) {
      each = static_cast<float>(random.between(-50, 50)) / 10;
      steepness.push_back(std::pow(10.0, static_cast<double>(random.between(-1, 2))));
    }
    Lbfgs search(std::vector<float>(lowest.size(), 0.05F),
                 [&](std::span<const float> point, std::span<float> gradient) {
                   double value = 0;
                   for (size_t at = 0; at < point.size(); ++at) {
                     gradient[at] = static_cast<float>(steepness[at] * (point[at] - lowest[at]));
                     value += gradient[at] * (point[at] - lowest[at]) / 2;
                   }
                   return value;
                 });
    for (int step = 0; step < 100; ++step) {
      const double before = search.value();
      search.iterate();
      ASSERT_LE(search.value(), before);
    }
    EXPECT_THAT(search.point(), testing::Pointwise(testing::FloatNear(1e-3F), lowest));
  }
}

TEST(Metrics, TheAreaUnderTheCurveIsTheShareOfPairsInOrder) {
  Random random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const int64_t count = random.between(2, 30);
    std::vector<double> probabilities, classes;
    for (int64_t row = 0; row < count; ++row) {
      const double share = static_cast<double>(random.between(0, 8)) / 8;
      probabilities.insert(probabilities.end(), {1 - share, share});
      classes.push_back(static_cast<double>(row < 2 ? row : random.between(0, 1)));
    }
    double ordered = 0;
    double pairs = 0;
    for (int64_t pair = 0; pair < count * count; ++pair) {
      if (classes[pair / count] > classes[pair % count]) {
        const double lead =
            probabilities[pair / count * 2 + 1] - probabilities[pair % count * 2 + 1];
        ordered += lead > 0 ? 1 : lead == 0 ? 0.5 : 0;
        ++pairs;
      }
    }
    EXPECT_NEAR(
        class_metrics(floats_of({count, 2}, probabilities), floats_of({count, 1}, classes)).auc,
        ordered / pairs, 1e-12);
  }
}

TEST(Metrics, MatchWhatIsWorkedOutOnPaper) {
  const Metrics classes = class_metrics(floats_of({4, 2}, {0.9, 0.1, 0.8, 0.2, 0.3, 0.7, 0.4, 0.6}),
                                        floats_of({4, 1}, {0, 0, 0, 1}));
  EXPECT_EQ(classes.confusion, (std::vector<Shape>{{2, 1}, {0, 1}}));
  EXPECT_DOUBLE_EQ(classes.accuracy, 0.75);
  EXPECT_DOUBLE_EQ(classes.balanced_accuracy, 5.0 / 6);
  const TargetMetrics target =
      regression_metrics(floats_of({3, 1}, {1, 2, 8}), floats_of({3, 1}, {1, 3, 5}), {"y"})
          .targets[0];
  EXPECT_DOUBLE_EQ(target.r2, 1 - 10.0 / 8);
  EXPECT_DOUBLE_EQ(target.rmse, std::sqrt(10.0 / 3));
  EXPECT_DOUBLE_EQ(target.mae, 4.0 / 3);
}

TEST(Layers, AreWrittenAsAFileThatReadsBackTheSame) {
  Model model{.ir_version = 8, .opsets = {{"", 17}}, .metadata = {{"labels", "größe"}}};
  Draft draft(model, 3, {"x"});
  model.graph.inputs = {batched_value("x", DType::float32, {3, 8, 8})};
  const Flow flow =
      add_network(draft, {"x", {3, 8, 8}}, "conv:4,batchnorm,gelu,maxpool,upsample", 5);
  model.graph.outputs = {batched_value(flow.name, DType::float32, flow.shape)};
  const std::string file = encode_onnx(model);
  const Model read = parse_onnx(as_bytes(file));
  EXPECT_EQ(flow.shape, Shape{5});
  EXPECT_EQ(read.metadata, model.metadata);
  EXPECT_EQ(encode_onnx(read), file);
  for (const auto& [name, weight] : model.graph.weights) {
    EXPECT_TRUE(identical(read.graph.weights.at(name).load(), weight.load())) << name;
  }
}

TEST(Sheets, GiveBackRandomNumbersHoweverTheyAreSpelled) {
  Random random(4);
  for (int trial = 0; trial < 200; ++trial) {
    const char delimiter = ",;\t"[trial % 3];
    const char point = delimiter != ',' && trial % 2 == 0 ? ',' : '.';
    std::string content = text("a{0}b{0}c", delimiter);
    std::vector<float> values(3 * random.between(2, 20));
    for (size_t at = 0; at < values.size(); ++at) {
      values[at] = std::ldexp(static_cast<float>(random.between(-9'999'999, 9'999'999)),
                              static_cast<int>(random.between(-60, 30)));
      std::string cell = text("{}", values[at]);
      std::ranges::replace(cell, '.', point);
      content += at % 3 != 0 ? std::string(1, delimiter) : trial % 5 == 0 ? "\r\n\r\n" : "\n";
      content += random.between(0, 9) == 0 ? "\"" + cell + "\"" : cell;
    }
    TextFile file(content, "t.csv");
    const Sheet sheet = read_sheet(file, find_header(content, "t.csv", {"c"}), {{0}, {1}, {2}});
    EXPECT_TRUE(
        identical(sheet.values, Tensor::of(DType::float32, {std::ssize(values) / 3, 3}, values)))
        << content;
  }
}

}  // namespace
}  // namespace runoff::training
