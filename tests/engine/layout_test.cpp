// Where values lie: changes of layout that are spared, and results that replace their operands.
#include <gmock/gmock.h>

#include "engine/properties.h"

namespace runoff::engine {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

std::string flattened_pixels(Network& network, const std::string& image) {
  return network.node("Reshape", {image, network.integers({0, 0, -1})});
}

TEST(Layout, ADetectorsHeadJoinsItsLevelsWithNoChangeOfLayout) {
  for (int seed = 0; seed < 12; ++seed) {
    Network network(seed);
    const int64_t batch = network.between(1, 2);
    const int64_t classes = network.between(2, 40);
    Names boxes;
    Names scores;
    for (int level = 0; level < 3; ++level) {
      const std::string image =
          network.input({batch, 3, network.between(1, 9), network.between(2, 9)});
      boxes.push_back(flattened_pixels(network, network.conv(image, 3, 8, 1)));
      scores.push_back(flattened_pixels(network, network.conv(image, 3, classes, 1)));
    }
    const Attributes along_pixels{{"axis", int64_t{-1}}};
    const Names results{network.node("Softmax", {network.node("Concat", boxes, along_pixels)}),
                        network.node("Sigmoid", {network.node("Concat", scores, along_pixels)})};
    network.output(network.node("Concat", results, {{"axis", int64_t{1}}}));
    EXPECT_THAT(network.methods(), Not(Contains("layout"))) << "seed " << seed;
    EXPECT_TRUE(network.matches_reference()) << "seed " << seed;
  }
}

TEST(Layout, AViewOfPixelsSharesMemoryWithItsImageHoweverThatIsUsed) {
  check_seeds(64, "direct", [](Network& network) {
    const std::string input = network.input({network.between(1, 2), 3, 4, 5});
    std::string image = network.conv(input, 3, 12, 1);
    if (network.chance()) {
      image = network.split(image, {7, 5})[network.between(0, 1)];
    }
    const std::string view = flattened_pixels(network, image);
    const std::string other = network.conv(input, 3, 6, 1);
    const Attributes channels{{"axis", int64_t{1}}};
    Names results{network.node("Tanh", {network.chance() ? view : image})};
    if (network.chance()) {
      results.push_back(network.node("Concat", {other, image}, channels));
    }
    if (network.chance()) {
      results.push_back(network.node("Concat", {view, flattened_pixels(network, other)}, channels));
    }
    results.push_back(network.chance() ? view : image);
    for (const std::string& result : results) {
      network.output(network.node("Sigmoid", {result}));
    }
  });
}

TEST(Overwriting, APointwiseResultReplacesOnlyAResidualThatIsSpent) {
  const auto build = [](Network& network) {
    // Some are deep enough to be summed in several blocks.
    const int64_t filters = network.chance() ? 320 : network.between(2, 70);
    const std::string input = network.input({1, 3, network.between(2, 6), network.between(2, 6)});
    const std::string residual = network.node("Relu", {network.conv(input, 3, filters, 1)});
    const std::string image =
        network.chance() ? residual : network.node("Relu", {network.conv(input, 3, filters, 1)});
    std::string result =
        network.node("Conv", {image, scaled_weight(network, {filters, filters, 1, 1}, filters)});
    result = network.chance() ? result : network.silu(result);
    network.output(random_activation(network, network.node("Add", {result, residual})));
    if (network.between(0, 3) == 0) {
      network.output(residual);
    }
  };
  check_seeds(48, "direct", build);
}

TEST(Overwriting, SparesTheMemoryOfAResidualSum) {
  constexpr int64_t side = 32;
  constexpr int64_t filters = 256;
  Network network;
  const std::string input = network.input({1, 3, side, side});
  const std::string sum =
      network.node("Add", {network.conv(input, 3, filters, 1), network.conv(input, 3, filters, 1)});
  network.output(network.node("GlobalAveragePool", {sum}));
  ASSERT_THAT(network.methods(), ElementsAre("direct", "direct", "pooling"));
  const auto engine = network.load();
  engine->run(network.samples);
  EXPECT_LT(engine->memory_use().arena_bytes, 2 * side * side * filters * sizeof(float));
}

}  // namespace
}  // namespace runoff::engine
