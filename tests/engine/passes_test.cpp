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
  network.output(network.node("Add", {network.weight({4200, 1}), network.weight({1, 4200})}));
  EXPECT_THAT(network.methods(), ElementsAre("elementwise"));
}

TEST(Pruning, DropsWhatNoOutputNeeds) {
  Network network;
  const std::string x = network.input({4});
  network.node("Softmax", {x});
  network.output(network.node("Tanh", {x}));
  EXPECT_THAT(work_of(network), ElementsAre("elementwise"));
}

TEST(Simplification, JoinsAGateOnlyWithItsOwnInput) {
  Network network;
  const std::string x = network.input({40});
  const auto gated = [&](const std::string& value, const Attributes& line) {
    return network.node("Mul", {network.node("HardSigmoid", {x}, line), value});
  };
  network.output(network.silu(x));
  network.output(gated(x, {{"alpha", 1.0F / 6}}));
  EXPECT_EQ(work_of(network).size(), 2U);
  network.output(gated(x, {}));
  network.output(gated(network.input({40}), {{"alpha", 1.0F / 6}}));
  EXPECT_EQ(work_of(network).size(), 6U);
}

TEST(Simplification, MovesOnlyNeutralPaddingIntoAWindow) {
  struct Case {
    std::string op_type;
    float value;
    Attributes attributes;
    bool folds;
    Shape pads{0, 0, 0, 1, 0, 0, 1, 1};
  };
  const std::vector<Case> cases{
      {"Conv", 0, {{"pads", Shape{1, 0, 1, 1}}}, true},
      {"Conv", 0, {{"auto_pad", "SAME_UPPER"}}, true},
      {"Conv", 1, {}, false},
      {"Conv", 0, {}, false, {1, 0, 0, 0, 0, 0, 1, 1}},
      {"Conv", 0, {}, false, {0, 0, -1, 0, 0, 0, 1, 1}},
      {"MaxPool", -HUGE_VALF, {}, true},
      {"MaxPool", -HUGE_VALF, {}, false, {0, 0, 0, 0, 0, 0, 3, 0}},
      {"MaxPool", 0, {}, false},
      {"AveragePool", 0, {}, true},
      {"AveragePool", 0, {{"pads", Shape(4, 1)}}, false},
      {"AveragePool", 0, {{"ceil_mode", 1}}, false},
  };
  for (Case test : cases) {
    Network network;
    const Tensor value = Tensor::of(DType::float32, {}, std::vector{test.value});
    Names inputs{network.node("Pad", {network.input({1, 9, 7, 6}), network.integers(test.pads),
                                      network.constant(value)})};
    if (test.op_type == "Conv") {
      inputs.push_back(network.weight({4, 9, 3, 3}));
    }
    test.attributes.insert({{"kernel_shape", Shape{3, 3}}, {"strides", Shape{2, 2}}});
    network.output(network.node(test.op_type, inputs, test.attributes));
    EXPECT_EQ(work_of(network).size(), test.folds ? 1U : 2U) << test.op_type << test.value;
  }
}

TEST(Fusion, AddsAResidualAfterSiluInEveryMethod) {
  for (const std::string method : {"direct", "winograd2", "winograd4", "winograd6"}) {
    for (const int64_t groups : {1, 10, 40}) {
      Network network;
      const std::string x = network.input({2, 40, 9, 7});
      const std::string y = network.node("Conv", {x, network.weight({40, 40 / groups, 3, 3})},
                                         {{"pads", Shape(4, 1)}, {"group", groups}});
      network.output(network.node("Add", {x, network.silu(y)}));
      EXPECT_EQ(work_of(network).size(), 1U);
      EXPECT_TRUE(network.matches_reference({.convolution = method}, 5e-5)) << method << groups;
    }
  }
}

TEST(Fusion, AddsAResidualOnceOverSeveralBlocksOfDepth) {
  Network network;
  const std::string y = network.silu(network.conv(network.input({1, 600, 3, 3}), 600, 70));
  network.output(network.node("Add", {y, network.input({1, 70, 3, 3})}));
  EXPECT_THAT(work_of(network), ElementsAre("direct"));
}

TEST(Fusion, MakesOneStepOfALoneNormalizationAndItsActivation) {
  for (const Shape& shape : {Shape{2, 37, 5, 6}, {1, 1, 4, 4}, {3, 20, 9}}) {
    Network network;
    network.output(
        network.node("Relu", {network.batch_normalization(network.input(shape), shape[1])}));
    EXPECT_THAT(work_of(network), ElementsAre(testing::Ne("reference")));
  }
}

TEST(Nesting, LeavesNoCopyInASplitAndJoinedBlock) {
  Network network;
  const Names halves = network.split(network.conv(network.input({2, 3, 6, 5}), 3, 12), {5, 7});
  const std::string inner =
      network.node("Add", {halves[1], network.silu(network.conv(halves[1], 7, 7))});
  const std::string larger =
      network.node("Resize", {network.input({2, 4, 3, 3}), "", "", network.integers({2, 4, 6, 5})});
  const std::string joined =
      network.node("Concat", {larger, halves[0], halves[1], inner}, {{"axis", 1}});
  network.output(network.conv(joined, 23, 4, 1));
  EXPECT_THAT(work_of(network), ElementsAre("direct", "direct", "resize", "direct"));
}

TEST(Nesting, ScalesAnImageInPlace) {
  Network network;
  const std::string image = network.conv(network.input({1, 3, 32, 32}), 3, 64, 1);
  const std::string gate = network.node("Sigmoid", {network.node("GlobalMaxPool", {image})});
  network.output(network.node("GlobalAveragePool",
                              {network.node("Tanh", {network.node("Mul", {gate, image})})}));
  EXPECT_TRUE(network.matches_reference());
  const auto engine = network.load();
  engine->run(network.samples);
  EXPECT_LT(engine->memory_use().arena_bytes, 2 * sizeof(float) * 64 * 32 * 32);
}

TEST(Nesting, GrowsOneImageThroughADenseBlock) {
  Network network;
  Names features{network.conv(network.input({1, 3, 5, 5}), 3, 4)};
  for (int64_t layer = 1; layer <= 3; ++layer) {
    features.push_back(network.conv(network.node("Concat", features, {{"axis", 1}}), 4 * layer, 4));
  }
  network.output(features.back());
  EXPECT_EQ(work_of(network), Names(4, "direct"));
}

TEST(Nesting, CopiesALargeImageRatherThanHoldItsWholeForLong) {
  Network network;
  const std::string skip = network.conv(network.input({1, 3, 8, 8}), 3, 2, 1);
  std::string y = network.conv(skip, 2, 32, 1);
  for (int layer = 0; layer < 20; ++layer) {
    y = network.conv(y, 32, 32, 1);
  }
  y = network.node("Concat", {y, skip}, {{"axis", 1}});
  network.output(network.node("GlobalAveragePool", {y}));
  const auto engine = network.load();
  constexpr int64_t side = 512;
  engine->prepare({{DType::float32, {1, 3, side, side}}});
  // Two of the wide images at a time, and not three.
  EXPECT_LT(engine->memory_use().arena_bytes, 80 * side * side * sizeof(float));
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
  EXPECT_EQ(work_of(network).size(), 2U);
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
  EXPECT_THAT(network.methods(), ElementsAre("direct", "layout", "softmax"));
  EXPECT_TRUE(network.matches_reference());
}

// Any operation on any earlier values of one shape, so that the passes meet in every order.
TEST(Passes, KeepTheResultsOfRandomGraphs) {
  for (int seed = 0; seed < 250; ++seed) {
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
        [&] { return network.silu(pick()); },
        [&] {
          const std::string whole = network.node("Concat", {pick(), pick(), pick()}, {{"axis", 1}});
          const int64_t first = network.between(1, 2 * channels - 1);
          return network.split(whole, {first, channels, 2 * channels - first})[1];
        },
        [&] {
          const int64_t first = network.between(0, channels);
          Names parts = network.split(pick(), {first, channels - first});
          if (network.chance()) {
            std::swap(parts[0], parts[1]);
          }
          parts.push_back(pick());
          return network.node("Conv", {network.node("Concat", parts, {{"axis", 1}}),
                                       matrix({channels, 2 * channels, 1, 1})});
        },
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
