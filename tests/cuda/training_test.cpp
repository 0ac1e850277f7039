// Replayed steps of training against the CPU's.
#include <gmock/gmock.h>

#include <numeric>

#include "cuda/gpus.h"
#include "engine/lessons.h"

namespace runoff::engine {
namespace {

void expect_same_course(const Lesson& lesson, const Options& gpu, int64_t steps,
                        double share = 1e-3) {
  Trainer wanted(lesson, {});
  Trainer got(lesson, gpu);
  for (Trainer* trainer : {&wanted, &got}) {
    trainer->run(steps - steps / 10);
    trainer->set_learning_rate(lesson.learning_rate * 3);
    trainer->run(steps / 10);
  }
  EXPECT_EQ(got.steps_done(), steps);
  EXPECT_NEAR(got.peek_loss(), wanted.peek_loss(), 1e-4 * wanted.peek_loss());
  const TensorSet state = got.state();
  for (const auto& [name, tensor] : wanted.state()) {
    EXPECT_TRUE(is_relatively_close(*find_tensor(state, name), tensor, share)) << name;
  }
  const Shape rows{3, 0, 7};
  EXPECT_TRUE(is_close(got.scores(rows), wanted.scores(rows), share));
}

Lesson picture_classifier(int64_t count) {
  Network network;
  std::string value = network.input(Shape{4, 3, 10, 10});
  Lesson lesson{
      .inputs = network.uniform({count, 10, 10, 3}, 0, 255).cast(DType::uint8),
      .targets = network.uniform({count, 1}, 0, 1.99).cast(DType::int64).cast(DType::float32),
      .rows = Tensor(DType::int64, {count}),
      .pictures = Augmentation{true, true, 0.2F, 0.2F},
      .batch = 4,
      .scoring_batch = 2,
      .loss = {.kind = LossKind::binary},
      .update = {.method = Method::sgd},
      .learning_rate = 0.01F};
  const auto trained = [&](const Shape& shape) {
    return lesson.parameters.emplace_back(network.weight(shape));
  };
  value = network.node("Conv", {value, trained({6, 3, 3, 3}), trained({6})},
                       {{"strides", Shape{2, 2}}});
  value = network.node("MaxPool", {network.node("Relu", {value})}, {{"kernel_shape", Shape{2, 2}}});
  value = network.node("Flatten", {network.node("GlobalAveragePool", {value})});
  network.output(network.node("MatMul", {value, trained({6, 1})}));
  lesson.model = network.model;
  std::iota(lesson.rows.data<int64_t>(), lesson.rows.data<int64_t>() + count, 0);
  return lesson;
}

TEST(GpuTraining, TwentyReplayedStepsOfAdamUnderAChangingRateMatchTheCpu) {
  const Options gpu = on_gpu();
  expect_same_course(small_classifier(), gpu, 20);
  EXPECT_THAT(gpu.device->warnings(), testing::IsEmpty());
}

TEST(GpuTraining, PicturesAreAugmentedAsOnTheCpu) {
  expect_same_course(picture_classifier(30), on_gpu(), 20);
}

TEST(GpuTraining, GradientsOfLayersMatchTheCpu) {
  const Options gpu = on_gpu();
  for (int seed = 0; seed < 40; ++seed) {
    Network network(seed);
    const RandomWindow window(network, true);
    const int64_t groups = network.between(1, 3);
    const int64_t channels = groups * network.between(1, 6);
    Attributes attributes = window.attributes();
    std::string value = network.weight(joined({2, channels}, window.image));
    if (seed % 4 == 0) {
      value = network.node(network.chance() ? "MaxPool" : "AveragePool", {value}, attributes);
    } else if (seed % 4 == 1) {
      value =
          network.node("Gather", {network.node("Softmax", {value}), network.integers({0, -1, 0})},
                       {{"axis", int64_t{1}}});
    } else {
      attributes["group"] = groups;
      const std::string weights =
          network.weight(joined({channels, channels / groups}, window.kernel));
      attributes.erase(seed % 4 == 2 ? "" : "pads");
      value = network.node(seed % 4 == 2 ? "Conv" : "ConvTranspose", {value, weights}, attributes);
      value = random_activation(
          network, seed % 8 == 3 ? network.batch_normalization(value, channels) : value);
    }
    const Lesson lesson = lesson_of(network, value, true);
    const TensorSet got = gradients_of(lesson, gpu);
    for (const auto& [name, tensor] : gradients_of(lesson, {.reference_only = true})) {
      ASSERT_TRUE(is_close(*find_tensor(got, name), tensor, 1e-5)) << name << ", seed " << seed;
    }
  }
}

TEST_F(StandIn, StepsRunSeveralToAGraphAndTheHostReadsNothing) {
  Trainer trainer(small_classifier(), on_gpu());
  for (const char* name : {"LAUNCHES", "GRAPH_LAUNCHES", "UPLOADS", "DOWNLOADS"}) {
    knob(name) = 0;
  }
  trainer.run(17);
  EXPECT_EQ(knob("GRAPH_LAUNCHES"), 3);
  EXPECT_EQ(knob("LAUNCHES") + knob("UPLOADS") + knob("DOWNLOADS"), 0);
}

TEST_F(StandIn, ExamplesThatDoNotFitAreStreamed) {
  const Turned small("MEMORY", int64_t{4} << 30U, 200'000);
  const Options gpu = on_gpu();
  expect_same_course(picture_classifier(1000), gpu, 20);
  EXPECT_THAT(gpu.device->warnings(), testing::ElementsAre(testing::HasSubstr("do not fit")));
}

TEST_F(StandIn, TrainingGoesOnAfterAFailedCapture) {
  const Turned failing("FAILS_CAPTURE", 0, 1);
  expect_same_course(small_classifier(), on_gpu(), 20);
}

}  // namespace
}  // namespace runoff::engine
