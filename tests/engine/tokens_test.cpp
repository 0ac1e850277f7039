// What a transformer does besides attention: normalisation, GELU, reductions, windows and sampling.
#include <gmock/gmock.h>

#include <numbers>

#include "engine/properties.h"

namespace runoff::engine {
namespace {

using testing::Contains;
using testing::ElementsAre;

// Writes formulas.
struct Speller {
  Network& network;

  std::string number(double value) const {
    return network.constant(Tensor::of(DType::float32, {}, std::vector{value}));
  }
  // In either order.
  std::string both(const std::string& op_type, const std::string& left,
                   const std::string& right) const {
    return network.node(op_type, network.chance() ? Names{left, right} : Names{right, left});
  }
  std::string times(const std::string& value, double factor) const {
    return network.chance() ? both("Mul", value, number(factor))
                            : network.node("Div", {value, number(1 / factor)});
  }
  std::string mean(const std::string& value, int64_t axis = -1) const {
    return network.node("ReduceMean", {value, network.integers({axis})});
  }
  std::string reshape(const std::string& value, const Shape& shape) const {
    return network.node("Reshape", {value, network.integers(shape)});
  }

  std::string gelu(const std::string& x, double half = 0.5) const {
    std::string gate = network.node("Erf", {times(x, 1 / std::numbers::sqrt2)});
    if (network.chance()) {
      const std::string cube = network.chance() ? network.node("Pow", {x, number(3)})
                                                : both("Mul", x, both("Mul", x, x));
      gate = network.node("Tanh", {times(both("Add", x, times(cube, 0.044715)), 0.7978845608)});
    }
    gate = both("Add", gate, number(1));
    const int64_t order = network.between(0, 2);
    return order == 0 ? times(both("Mul", x, gate), half)
                      : both("Mul", order == 1 ? times(x, half) : x,
                             order == 2 ? times(gate, half) : gate);
  }

  std::string normalize(std::string x, int64_t axis = -1) const {
    x = network.chance() ? network.node("Sub", {x, mean(x, axis)}) : x;
    const std::string square =
        network.chance() ? network.node("Pow", {x, number(2)}) : both("Mul", x, x);
    const std::string root = network.node("Sqrt", {both("Add", mean(square, axis), number(1e-3))});
    return network.chance() ? network.node("Div", {x, root})
                            : both("Mul", x, network.node("Reciprocal", {root}));
  }
};

TEST(Gelu, JoinsTheProductBeforeItHoweverItIsSpelled) {
  for (int seed = 0; seed < 60; ++seed) {
    Network network(seed);
    const Speller speller{network};
    const int64_t width = network.between(1, 40);
    const std::string product =
        network.node("MatMul", {network.input({14, 9}), network.weight({9, width})});
    const std::string result = speller.gelu(speller.reshape(product, {2, 7, width}));
    network.output(speller.both("Add", result, network.input({2, 7, width})));
    EXPECT_THAT(network.methods(), ElementsAre("direct")) << seed;
    EXPECT_TRUE(network.matches_reference()) << seed;
  }
}

TEST(Gelu, ALookAlikeStaysAsItIs) {
  for (int seed = 0; seed < 10; ++seed) {
    Network network(seed);
    network.output(Speller{network}.gelu(network.input({50}), 0.501));
    EXPECT_GT(network.methods().size(), 1U);
    EXPECT_TRUE(network.matches_reference());
  }
}

TEST(Gelu, KeepsItsStatedBound) {
  for (const std::string form : {"none", "tanh"}) {
    Network network(1, 20);
    const Tensor x = network.uniform({100'000}, -10, 10);
    network.output(network.node("Gelu", {network.input(x)}, {{"approximate", form}}));
    const Tensor want = network.run({.reference_only = true})[0];
    for (const std::string& set : instruction_sets()) {
      const Tensor got = network.run({.instruction_set = set})[0];
      for (int64_t at = 0; at < x.size(); ++at) {
        ASSERT_NEAR(got.at<double>(at), want.at<double>(at),
                    std::max(3e-7, 2e-7 * x.at<double>(at)))
            << x.at<double>(at);
      }
    }
  }
}

TEST(Normalization, IsOneStepHoweverItIsSpelled) {
  check_seeds(60, "normalize", [](Network& network) {
    const Speller speller{network};
    const int64_t size = network.between(1, network.chance() ? 40 : 5000);
    std::string value = speller.normalize(network.input({2, network.between(1, 7), size}));
    for (const std::string op_type : {"Mul", "Add"}) {
      value = network.chance() ? speller.both(op_type, value, network.weight({size})) : value;
    }
    network.output(value);
    EXPECT_THAT(network.methods(), ElementsAre("normalize"));
  });
}

TEST(Normalization, LeavesOtherAxesAndFactorsAlone) {
  Network network;
  const Speller speller{network};
  network.output(speller.normalize(network.input({2, 5, 5}), 1));
  network.output(
      speller.both("Mul", speller.normalize(network.input({2, 5, 5})), network.weight({5, 1})));
  EXPECT_THAT(network.methods(), Contains("normalize").Times(1));
  EXPECT_TRUE(network.matches_reference());
}

TEST(Reduction, MatchesTheReferenceAlongAnyNeighbouringAxes) {
  check_seeds(80, "reduce", [](Network& network) {
    const Names operators{"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"};
    Shape shape{network.between(2, 4), network.between(2, 4), network.between(2, 4), 1,
                network.between(2, 4)};
    shape[network.between(0, 4)] = network.between(2, 600);
    const int64_t first = network.between(0, 2);
    const std::string axes =
        network.integers(network.chance() ? Shape{first, first + 1} : Shape{4});
    network.output(network.node(operators[network.between(0, 3)], {network.input(shape), axes},
                                {{"keepdims", network.between(0, 1)}}));
  });
}

TEST(Arithmetic, BroadcastsAmongShortAxes) {
  check_seeds(40, "elementwise", [](Network& network) {
    const auto operand = [&] {
      Shape shape{70, 3, 4, 5, 2};
      std::ranges::replace_if(
          shape, [&](int64_t) { return network.between(0, 2) == 0; }, 1);
      return network.input(shape);
    };
    network.output(network.node("Sub", {operand(), operand()}));
  });
}

TEST(Where, ChoosesBetweenATensorAndANumber) {
  check_seeds(30, "elementwise", [](Network& network) {
    const auto shape = [&] {
      return Shape{network.chance() ? 1 : 3, network.chance() ? 1 : 50, network.chance() ? 1 : 37};
    };
    const std::string tensor = network.input(shape());
    const std::string flags =
        network.input(network.uniform(shape(), 0, 2).cast(DType::int32).cast(DType::boolean));
    const std::string number = network.input(Shape{1});
    network.output(network.node(
        "Where", network.chance() ? Names{flags, tensor, number} : Names{flags, number, tensor}));
  });
}

TEST(Streaming, AFewRowsMatchTheReference) {
  check_seeds(40, "direct", [](Network& network) {
    const int64_t depth = network.between(1, 700);
    const int64_t columns = network.between(60, 600);
    add_epilogue(network,
                 network.node("MatMul", {network.input({network.between(1, 3), depth}),
                                         scaled_weight(network, {depth, columns}, depth)}));
  });
}

TEST(Shuffle, PadsRollsAndCutsWindowsInOneCopy) {
  check_seeds(30, "shuffle", [](Network& network) {
    const Speller speller{network};
    const int64_t width = network.between(16, 40);
    const int64_t rows = network.between(4, 6);
    std::string image = network.node("Pad", {network.input({2, rows, 8, width}),
                                             network.integers({0, 0, 1, 0, 0, 6 - rows, 0, 0})});
    for (const int64_t axis : {1, 2}) {
      const int64_t shift = network.between(1, 5);
      const auto part = [&](int64_t first, int64_t last) {
        return network.node("Slice", {image, network.integers({first}), network.integers({last}),
                                      network.integers({axis})});
      };
      image = network.node("Concat", {part(shift, 99), part(0, shift)}, {{"axis", axis}});
    }
    const std::string windows = speller.reshape(image, {2, 2, 3, 3, 3, width});
    network.output(network.node("Transpose", {windows}, {{"perm", Shape{0, 1, 3, 2, 4, 5}}}));
    EXPECT_THAT(network.methods(), ElementsAre("shuffle"));
  });
}

std::string random_sample(Network& network, const std::string& image, const Shape& grid) {
  return network.node("GridSample", {image, network.input(network.uniform(grid, -1.4, 1.4))},
                      {{"align_corners", network.between(0, 1)},
                       {"padding_mode", std::string(network.chance() ? "zeros" : "border")}});
}

TEST(Sampling, MatchesTheReference) {
  for (int seed = 0; seed < 40; ++seed) {
    Network network(seed);
    const Shape image{2, network.between(1, 40), network.between(1, 6), network.between(1, 6)};
    network.output(random_sample(network, network.input(image),
                                 {2, network.between(1, 9), network.between(1, 9), 2}));
    network.samples[1].data<float>()[seed % 2] =
        std::array{infinity, -infinity, 1e30F, not_a_number}[seed / 2 % 4];
    network.samples[0].data<float>()[network.samples[0].size() / 2] = not_a_number;
    EXPECT_THAT(network.methods(), Contains("sampling"));
    EXPECT_TRUE(network.matches_reference({.threads = 1 + seed % 3})) << seed;
  }
}

TEST(Sampling, DeformableAttentionIsOneStep) {
  for (int seed = 0; seed < 30; ++seed) {
    Network network(seed);
    const Speller speller{network};
    const int64_t heads = network.between(1, 3);
    const int64_t size = network.between(2, 40);
    const int64_t queries = network.between(2, 40);
    const int64_t points = network.between(1, 4);
    const Names levels = network.split(network.input({2, 26, heads * size}), {20, 6});
    Names samples;
    for (const int64_t level : {0, 1}) {
      const std::string planes =
          network.node("Transpose", {levels[level]}, {{"perm", Shape{0, 2, 1}}});
      const std::string image = speller.reshape(planes, {2 * heads, size, level == 0 ? 4 : 2, -1});
      samples.push_back(network.node(
          "Unsqueeze",
          {random_sample(network, image, {2 * heads, queries, points, 2}), network.integers({3})}));
    }
    const std::string all =
        speller.reshape(network.node("Concat", samples, {{"axis", 3}}), {0, 0, 0, -1});
    const std::string weighted =
        speller.both("Mul", all, network.input({2 * heads, 1, queries, 2 * points}));
    const std::string sum =
        network.node("ReduceSum", {weighted, network.integers({-1})}, {{"keepdims", 0}});
    network.output(seed % 2 == 0
                       ? sum
                       : network.node("Transpose", {speller.reshape(sum, {2, -1, queries})},
                                      {{"perm", Shape{0, 2, 1}}}));
    EXPECT_EQ(network.methods(), (seed % 2 == 0 ? Names{"sampling", "layout"} : Names{"sampling"}))
        << seed;
    EXPECT_TRUE(network.matches_reference({.threads = 1 + seed % 3})) << seed;
  }
}

}  // namespace
}  // namespace runoff::engine
