#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "engine/allocations.h"
#include "engine/lessons.h"

namespace runoff::engine {
namespace {

void expect_same_bits(const TensorSet& got, const TensorSet& want) {
  ASSERT_EQ(got.size(), want.size());
  for (size_t index = 0; index < want.size(); ++index) {
    EXPECT_EQ(as_text(got[index].tensor.bytes()), as_text(want[index].tensor.bytes()))
        << want[index].name;
  }
}

TEST(Trainer, AStepAllocatesNothing) {
  Trainer trainer(small_classifier(), {.threads = 2});
  const int64_t before = allocations_so_far();
  trainer.run(20);
  EXPECT_EQ(allocations_so_far(), before);
  EXPECT_EQ(trainer.steps_done(), 20);
}

TEST(Trainer, ItsTensorsHoldAllThatLaterStepsDependOn) {
  Trainer unbroken(small_classifier(), {.threads = 2});
  unbroken.run(10);
  Trainer resumed(small_classifier(), {.threads = 2});
  resumed.restore(unbroken.state());
  unbroken.run(10);
  resumed.run(10);
  expect_same_bits(resumed.state(), unbroken.state());
}

TEST(Trainer, EveryOptimiserMatchesItsReference) {
  for (const Method method : {Method::sgd, Method::adam, Method::adamw}) {
    Lesson lesson = small_classifier();
    lesson.update.method = method;
    std::optional<TensorSet> want;
    for (const Options& options : every_kind_of_kernel()) {
      Trainer trainer(lesson, options);
      trainer.run(20);
      const TensorSet got = trainer.weights();
      want = want.value_or(got);
      for (size_t index = 0; index < got.size(); ++index) {
        EXPECT_TRUE(is_close(got[index].tensor, want->at(index).tensor, 1e-4)) << got[index].name;
      }
    }
  }
}

TEST(Trainer, ScoresAsTheModelWithItsWeightsInfers) {
  Lesson lesson = small_classifier();
  Trainer trainer(lesson, {});
  trainer.run(9);
  for (const auto& [name, tensor] : trainer.weights()) {
    lesson.model.graph.weights[name] = StoredTensor::of(tensor);
  }
  Engine engine(lesson.model, {});
  EXPECT_TRUE(is_close(trainer.scores(lesson.rows.to_vector<int64_t>()),
                       engine.run(std::array{lesson.inputs})[0], 1e-5));
}

TEST(Trainer, RefusesAStateThatDoesNotFit) {
  Trainer trainer(small_classifier(), {});
  TensorSet state = trainer.state();
  state.back().tensor = Tensor(DType::float32, {1});
  EXPECT_THROW(trainer.restore(state), InputError);
}

TEST(Trainer, DropoutsGradientUsesItsMask) {
  Network network;
  const std::string values = network.constant(network.uniform({4000}, 1, 2));
  const std::string ratio = network.constant(Tensor::of(DType::float32, {}, std::vector{0.25}));
  const Lesson lesson = lesson_of(network, network.node("Dropout", {values, ratio}));
  const Tensor gradient = gradients_of(lesson, {})[0].tensor;
  const Tensor start = lesson.model.graph.weights.at(values).load();
  int kept = 0;
  for (int64_t index = 0; index < gradient.size(); ++index) {
    if (gradient.at<double>(index) != 0) {
      const double error = start.at<double>(index) / 0.75 + lesson.inputs.at<double>(0) -
                           lesson.targets.at<double>(index);
      ASSERT_NEAR(gradient.at<double>(index), 2 * error / 0.75 / 4000, 1e-8);
      ++kept;
    }
  }
  EXPECT_NEAR(kept, 3000, 100);
}

TEST(Formulas, AnEpochDrawsEveryRowInAnOrderOfItsOwn) {
  for (const int64_t rows : {1, 2, 7, 64, 65, 1000}) {
    const Batching batching{rows, std::min<int64_t>(rows, 8)};
    std::vector<Shape> epochs(2);
    for (int64_t step = 0; step < 2 * steps_per_epoch(batching); ++step) {
      for (int64_t place = 0; place < batching.batch; ++place) {
        epochs[step / steps_per_epoch(batching)].push_back(drawn_row(batching, {step, 5}, place));
      }
    }
    const std::set<int64_t> seen(epochs[0].begin(), epochs[0].end());
    EXPECT_EQ(std::ssize(seen), rows);
    EXPECT_EQ(*seen.rbegin(), rows - 1);
    EXPECT_TRUE(rows < 7 || epochs[0] != epochs[1]);
  }
}

TEST(Formulas, EachLossHasTheSlopeThatItStates) {
  Random random(3);
  for (const LossKind kind : {LossKind::squared, LossKind::absolute, LossKind::huber,
                              LossKind::binary, LossKind::cross_entropy}) {
    const LossRule rule{kind, 0.7F, kind == LossKind::binary ? 1 : 4};
    for (int trial = 0; trial < 50; ++trial) {
      std::array<float, 4> scores{}, slopes{}, unused{};
      std::ranges::generate(
          scores, [&] { return static_cast<float>(random.between(-20, 20)) / 8 + 0.04F; });
      const std::array<float, 4> targets{static_cast<float>(trial % 2), 0.5F, -1, 2};
      example_loss(rule, scores.data(), targets.data(), 1, slopes.data());
      for (int64_t index = 0; index < rule.width; ++index) {
        const auto loss_at = [&](float distance) {
          std::array moved = scores;
          moved.at(index) += distance;
          return example_loss(rule, moved.data(), targets.data(), 1, unused.data());
        };
        ASSERT_NEAR(slopes.at(index), (loss_at(0.005F) - loss_at(-0.005F)) / 0.01, 1e-3);
      }
    }
  }
}

TEST(Formulas, SchedulesRiseAndThenFall) {
  UpdateRule rule{.warmup_steps = 4, .total_steps = 104};
  const auto shares = [&](Decay decay) {
    rule.decay = decay;
    return std::vector{scheduled_share(rule, 0), scheduled_share(rule, 4),
                       scheduled_share(rule, 54), scheduled_share(rule, 104)};
  };
  using testing::DoubleNear, testing::Pointwise;
  EXPECT_THAT(shares(Decay::constant), Pointwise(DoubleNear(1e-9), {0.25, 1.0, 1.0, 1.0}));
  EXPECT_THAT(shares(Decay::cosine), Pointwise(DoubleNear(1e-9), {0.25, 1.0, 0.5, 0.0}));
  EXPECT_THAT(shares(Decay::linear), Pointwise(DoubleNear(1e-9), {0.25, 1.0, 0.5, 0.0}));
  EXPECT_THAT(shares(Decay::step), Pointwise(DoubleNear(1e-9), {0.25, 1.0, 0.1, 0.01}));
}

}  // namespace
}  // namespace runoff::engine
