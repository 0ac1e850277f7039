// What a caller of the engine may rely on: exact integers, edge cases, and refusals.
#include "base/testing.h"
#include "engine/network.h"

namespace runoff::engine {
namespace {

Tensor integers(const Shape& values) {
  return Tensor::of(DType::int64, {std::ssize(values)}, values);
}

TEST(Engine, AddsLargeIntegersExactly) {
  Network network;
  const int64_t odd = (int64_t{1} << 53) + 1;
  network.output(network.node("Add", {network.input(integers({5'000'000'000, odd})),
                                      network.integers({3'000'000'000, 2})}));
  EXPECT_EQ(network.run()[0].to_vector<int64_t>(), (Shape{8'000'000'000, odd + 2}));
}

TEST(Engine, MultipliesBytesWithoutSaturating) {
  Network network;
  network.output(network.node(
      "MatMulInteger", {network.input(Tensor::of(DType::uint8, {1, 64}, Shape(64, 255))),
                        network.constant(Tensor::of(DType::int8, {64, 1}, Shape(64, 127)))}));
  EXPECT_EQ(network.run()[0].at<int64_t>(0), 2'072'640);
}

TEST(Engine, BlamesAnIndexOutOfRangeAndRunsAgainAfterwards) {
  Network network;
  network.output(network.node(
      "Gather", {network.constant(counting(DType::float32, {2})), network.input(integers({2}))}));
  const auto engine = network.load();
  EXPECT_TRUE(fails_with("out of range", [&] { engine->run(network.samples); }));
  EXPECT_EQ(values_of(engine->run(std::vector{integers({-1})})[0]), Values{1});
}

TEST(Engine, ReturnsInputsAndConstantsAsOutputs) {
  Network network;
  const std::string x = network.input(counting(DType::int32, {2, 2}));
  network.output(x);
  network.output(network.node("Flatten", {x}, {{"axis", 0}}));
  network.output(network.integers({7}));
  const auto engine = network.load();
  const std::vector<Tensor>& outputs = engine->run(network.samples);
  network.samples[0].data<int32_t>()[0] = 9;
  EXPECT_TRUE(identical(outputs[0], counting(DType::int32, {2, 2})));
  EXPECT_TRUE(identical(outputs[1], counting(DType::int32, {1, 4})));
  EXPECT_TRUE(identical(outputs[2], integers({7})));
}

TEST(Engine, RunsAnEmptyBatch) {
  Network network;
  network.output(network.node("Relu", {network.conv(network.input({0, 3, 4, 4}), 3, 5)}));
  EXPECT_EQ(network.run()[0].shape(), (Shape{0, 5, 4, 4}));
}

TEST(Engine, TakesWeightsThatArriveAsInputs) {
  Network network;
  network.output(network.node("Conv", {network.input(counting(DType::float32, {1, 1, 3})),
                                       network.input(counting(DType::float32, {1, 1, 2}))}));
  EXPECT_EQ(values_of(network.run()[0]), (Values{1, 2}));
}

TEST(Engine, RefusesToPassOnAnInputThatIsOmitted) {
  Network network;
  network.output(network.node("Dropout", {}));
  EXPECT_TRUE(fails_with("missing", [&] { network.run(); }));
}

TEST(Engine, NamesEveryOperatorThatItLacks) {
  Network network;
  network.output(
      network.node("StringSplit", {network.node("ImageDecoder", {network.input({2, 2})})}));
  EXPECT_EQ(missing_operators(network.model), (Names{"ImageDecoder", "StringSplit"}));
  EXPECT_TRUE(
      fails_with<UnsupportedError>("ImageDecoder and StringSplit", [&] { network.load(); }));
}

TEST(Engine, RefusesWhatItCannotDoBeforeTheFirstRun) {
  const auto refuses = [](const Network& network, std::string_view words) {
    std::vector<TensorType> types;
    std::ranges::transform(network.samples, std::back_inserter(types), &Tensor::type);
    return fails_with<UnsupportedError>(words, [&] { network.load()->prepare(types); });
  };
  Network wide;
  const Shape cell(6, 1);
  wide.output(wide.node("Conv", {wide.input(cell), wide.weight(cell)}));
  EXPECT_TRUE(refuses(wide, "Conv \"v2\""));

  Network training;
  const Tensor yes = Tensor::of(DType::boolean, {}, Shape{1});
  training.output(training.node("Dropout", {training.input({4}), "", training.constant(yes)}));
  EXPECT_TRUE(refuses(training, "training_mode"));

  Network future(1, 999);
  future.output(future.node("Relu", {future.input({1})}));
  EXPECT_TRUE(refuses(future, "opset 999"));
}

TEST(Engine, RefusesInputsThatTheModelDoesNotDeclare) {
  Network network;
  network.output(network.node("Relu", {network.input({1, 3})}));
  network.model.graph.inputs[0].dimensions = {{.name = "batch"}, {3}};
  const auto engine = network.load();
  EXPECT_TRUE(fails_with("takes 1 input", [&] { engine->prepare({}); }));
  for (const TensorType& type :
       {TensorType{DType::float32, {1, 4}}, {DType::float32, {3}}, {DType::int64, {1, 3}}}) {
    EXPECT_TRUE(fails_with("must be float32 [batch, 3]", [&] { engine->prepare({type}); }));
  }
  EXPECT_EQ(engine->run(std::vector{network.uniform({5, 3})})[0].shape(), (Shape{5, 3}));
}

TEST(Engine, RefusesAnInvalidGraph) {
  Network undefined;
  undefined.output(undefined.node("Relu", {"nothing"}));
  EXPECT_TRUE(fails_with("\"nothing\" is used", [&] { undefined.load(); }));

  Network mismatched;
  mismatched.output(mismatched.conv(mismatched.input({1, 4, 5, 5}), 3, 2));
  EXPECT_TRUE(fails_with("do not fit an input of shape 1x4x5x5", [&] { mismatched.run(); }));
}

TEST(Engine, RefusesShapesThatNeedTooMuchMemory) {
  Network network;
  network.output(network.node("Relu", {network.input({1})}));
  EXPECT_TRUE(fails_with("limit of 64 GiB", [&] {
    network.load()->prepare({{DType::float32, {int64_t{1} << 36}}});
  }));
}

TEST(Engine, ChecksItsOptions) {
  const Network network;
  EXPECT_EQ(instruction_sets().back(), "portable");
  EXPECT_EQ(network.load()->instruction_set(), instruction_sets().front());
  EXPECT_EQ(network.load({.instruction_set = "portable"})->instruction_set(), "portable");
  EXPECT_TRUE(fails_with("portable", [&] { network.load({.instruction_set = "mmx"}); }));
  EXPECT_TRUE(fails_with("winograd6", [&] { network.load({.convolution = "fft"}); }));
}

}  // namespace
}  // namespace runoff::engine
