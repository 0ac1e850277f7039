// What the passes make of a graph, seen through the steps of its plan, and that it computes the
// same.
#include <gmock/gmock.h>

#include "engine/network.h"

namespace runoff::engine {
namespace {

using testing::ElementsAre;

const Options direct{.convolution = "direct"};

// The steps, without the copies that inputs and outputs need.
Names work_of(const Network& network) {
  EXPECT_TRUE(network.matches_reference(direct));
  Names methods = network.methods(direct);
  std::erase(methods, "layout");
  return methods;
}

TEST(Folding, LeavesNothingOfAShapeComputation) {
  Network network;
  const std::string x = network.input({3, 4, 5});
  const std::string batch =
      network.node("Gather", {network.node("Shape", {x}), network.integers({0})});
  const std::string shape = network.node("Concat", {batch, network.integers({-1})}, {{"axis", 0}});
  network.output(network.node("Relu", {network.node("Reshape", {x, shape})}));
  EXPECT_THAT(work_of(network), ElementsAre("elementwise"));
  EXPECT_EQ(network.run()[0].shape(), (Shape{3, 20}));
}

TEST(Folding, LetsAFastKernelPackComputedWeights) {
  Network network;
  const std::string weights = network.node("Transpose", {network.weight({7, 5})});
  network.output(network.node("MatMul", {network.input({2, 5}), weights}));
  EXPECT_THAT(work_of(network), ElementsAre("direct"));
}

TEST(Folding, LeavesAHugeBroadcastToTheRun) {
  Network network;
  network.output(network.node("Add", {network.weight({600, 1}), network.weight({1, 600})}));
  EXPECT_THAT(work_of(network), ElementsAre("elementwise"));
}

TEST(Pruning, DropsWhatNoOutputNeeds) {
  Network network;
  const std::string x = network.input({4});
  network.node("Softmax", {x});
  network.output(network.node("Tanh", {x}));
  EXPECT_THAT(work_of(network), ElementsAre("elementwise"));
}

TEST(Fusion, MakesOneStepOfConvolutionNormalizationResidualAndActivation) {
  Network network;
  const std::string x = network.input({2, 9, 5, 6});
  std::string y = network.node("Identity", {network.conv(x, 9, 9)});
  y = network.batch_normalization(network.batch_normalization(y, 9), 9);
  y = network.node("Add", {network.node("Add", {y, x}), network.weight({9, 1, 1})});
  network.output(network.node("Relu", {y}));
  EXPECT_THAT(work_of(network), ElementsAre("direct"));
}

TEST(Fusion, WaitsForAResidualThatIsComputedLater) {
  Network network;
  const std::string x = network.input({1, 8, 5, 5});
  const std::string first = network.conv(x, 8, 8);
  const std::string second = network.node("Tanh", {network.conv(x, 8, 8)});
  network.output(network.node("Add", {first, second}));
  EXPECT_THAT(work_of(network), ElementsAre("direct", "direct"));
}

TEST(Fusion, KeepsAValueThatSomethingElseReads) {
  Network network;
  const std::string y = network.conv(network.input({1, 3, 4, 4}), 3, 5);
  network.output(network.node("Relu", {y}));
  network.output(y);
  EXPECT_THAT(work_of(network), ElementsAre("direct", "elementwise"));
}

TEST(Fusion, DoesNotReorderWhatDoesNotCommute) {
  Network network;
  const std::string x = network.input({1, 4, 4, 4});
  const auto conv = [&] { return network.conv(x, 4, 4); };
  network.output(network.node("Add", {network.node("Relu", {conv()}), x}));
  network.output(network.node("Mul", {network.node("Add", {conv(), x}), network.weight({})}));
  // These broadcast along the width, and to a larger shape.
  network.output(network.node("Add", {conv(), network.weight({4})}));
  network.output(network.node("Add", {conv(), network.weight({2, 4, 4, 4})}));
  const Tensor infinite = Tensor::of(DType::float32, {}, std::vector{HUGE_VALF});
  network.output(network.node("Mul", {conv(), network.constant(infinite)}));
  EXPECT_EQ(std::ranges::count(work_of(network), "elementwise"), 5);
}

TEST(Fusion, DoesNotFoldANormalizationOverRowsIntoColumns) {
  Network network;
  const std::string y = network.node("MatMul", {network.input({2, 4, 3}), network.weight({3, 4})});
  network.output(network.batch_normalization(y, 4));
  EXPECT_THAT(work_of(network), ElementsAre("direct", "reference"));
}

TEST(Fusion, ScalesSharedWeightsApart) {
  Network network;
  const Names operands{network.input({1, 8, 4, 4}), network.weight({8, 8, 1, 1})};
  network.output(network.batch_normalization(network.node("Conv", operands), 8));
  network.output(network.batch_normalization(network.node("Conv", operands), 8));
  EXPECT_THAT(work_of(network), ElementsAre("direct", "direct"));
}

TEST(Layout, NeedsNoCopyInAClassifier) {
  for (const bool transposed : {false, true}) {
    Network network;
    std::string x = network.node("Relu", {network.conv(network.input({2, 3, 8, 6}), 3, 10)});
    x = network.node("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
    x = network.node("Flatten", {network.node("Mul", {x, x})});
    const std::string weights = network.weight(transposed ? Shape{7, 120} : Shape{120, 7});
    network.output(network.node("Gemm", {x, weights}, {{"transB", int64_t{transposed}}}));
    EXPECT_THAT(network.methods(), ElementsAre("direct", "pooling", "elementwise", "direct"));
    EXPECT_TRUE(network.matches_reference());
  }
}

TEST(Layout, DoesNotCopyVastPadding) {
  constexpr int64_t vast = 1 << 28;
  Network network;
  network.output(network.node("Conv", {network.input({1, 3, 4, 4}), network.weight({2, 3, 1, 2})},
                              {{"pads", Shape{0, vast, 0, vast}}, {"strides", Shape{1, vast}}}));
  const auto engine = network.load();
  engine->prepare({network.samples[0].type()});
  ASSERT_LT(engine->memory_use().arena_bytes, 10'000U);
  EXPECT_TRUE(network.matches_reference());
}

TEST(Layout, CopiesAValueOnceForAllWhoNeedTheOtherLayout) {
  Network network;
  const std::string y = network.conv(network.input({1, 3, 4, 5}), 3, 6);
  network.output(network.node("Softmax", {y}));
  network.output(network.node("Reshape", {y, network.integers({1, 6, 20})}));
  network.output(y);
  EXPECT_THAT(network.methods(), ElementsAre("direct", "layout", "reference"));
  EXPECT_TRUE(network.matches_reference());
}

// Any operation on any earlier values of one shape, so that the passes meet in every order.
TEST(Passes, KeepTheResultsOfRandomGraphs) {
  for (int seed = 0; seed < 150; ++seed) {
    Network network(seed);
    const int64_t channels = network.between(1, 18);
    const Shape shape{network.between(1, 2), channels, network.between(1, 5),
                      network.between(1, 5)};
    Names values{network.input(shape)};
    const auto pick = [&] {
      return network.chance() ? values.back() : values[network.between(0, std::ssize(values) - 1)];
    };
    const auto matrix = [&](const Shape& sizes) {
      return network.constant(network.uniform(sizes, -0.2, 0.2));
    };
    const std::vector<std::function<std::string()>> makers{
        [&] {
          return network.node("Conv", {pick(), matrix({channels, channels, 3, 3})},
                              {{"pads", Shape(4, 1)}});
        },
        [&] {
          return network.node("Conv", {pick(), matrix({channels, channels, 1, 1})});
        },
        [&] {
          return network.node("MatMul", {pick(), matrix({shape[3], shape[3]})});
        },
        [&] { return network.batch_normalization(pick(), channels); },
        [&] {
          return network.node("Add", {pick(), pick()});
        },
        [&] {
          return network.node("Add", {network.weight(shape), pick()});
        },
        [&] {
          return network.node("Mul", {pick(), network.weight({channels, 1, 1})});
        },
        [&] {
          return network.node("Sub", {pick(), network.node("GlobalAveragePool", {pick()})});
        },
        [&] { return network.node(network.chance() ? "Relu" : "Tanh", {pick()}); },
        [&] { return network.node("Softmax", {pick()}); },
        [&] {
          const std::string flat = network.node("Relu", {network.node("Flatten", {pick()})});
          return network.node("Reshape", {flat, network.integers(shape)});
        },
    };
    for (int count = 0; count < 12; ++count) {
      values.push_back(makers[network.between(0, std::ssize(makers) - 1)]());
    }
    network.output(values.back());
    network.output(pick());
    ASSERT_TRUE(network.matches_reference({.threads = 1 + seed % 2}, 5e-5)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace runoff::engine
