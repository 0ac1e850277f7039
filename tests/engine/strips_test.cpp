// Convolutions in narrow groups, alone and chained to their neighbours.
#include <gmock/gmock.h>

#include "engine/cpu/simd.h"
#include "engine/properties.h"

namespace runoff::engine {
namespace {

// Keeps the number of channels, and is padded by at most half its window.
std::string add_narrow_groups(Network& network, const std::string& image, int64_t channels,
                              int64_t group) {
  const int64_t taps = group == 1 ? 3 + 2 * network.between(0, 2) : 3;
  const int64_t stride = taps == 7 ? 1 : network.between(1, 2);
  Shape pads(4, taps / 2);
  if (network.chance()) {
    std::ranges::generate(pads, [&] { return network.between(0, taps / 2); });
  }
  const Shape shape{channels, group, taps, taps};
  return network.node(
      "Conv",
      {image, scaled_weight(network, shape, group * taps * taps), network.weight({channels})},
      {{"group", channels / group}, {"pads", pads}, {"strides", Shape{stride, stride}}});
}

int64_t random_group(Network& network) {
  const int64_t lanes = cpu::usable_simd()[0]->lanes;
  return network.chance() ? 1 : std::min(int64_t{1} << network.between(1, 4), lanes);
}

TEST(Strips, MatchTheReference) {
  check_seeds(100, "strips", [](Network& network) {
    const int64_t group = random_group(network);
    const int64_t channels = round_up(network.between(17, 50), group);
    const std::string image = network.input(
        {network.between(1, 2), channels, network.between(7, 14), network.between(11, 33)});
    add_epilogue(network, add_narrow_groups(network, image, channels, group));
  });
}

TEST(Chain, MatchesTheReference) {
  const auto build = [](Network& network) {
    const int64_t group = std::min<int64_t>(random_group(network), 2);
    const int64_t channels = round_up(network.between(17, 40), group);
    const bool expands = network.between(0, 3) > 0;
    const bool projects = !expands || network.between(0, 3) > 0;
    const int64_t first_channels = expands ? network.between(1, 12) : channels;
    std::string image = network.input(
        {network.between(1, 2), first_channels, network.between(7, 40), network.between(11, 40)});
    if (expands) {
      const int64_t taps = first_channels < 4 && network.chance() ? 3 : 1;
      image = random_activation(network, network.conv(image, first_channels, channels, taps));
    }
    image = add_narrow_groups(network, image, channels, group);
    if (projects) {
      image = network.conv(random_activation(network, image), channels, network.between(1, 30), 1);
    }
    network.output(random_activation(network, image));
  };
  check_seeds(48, "chain", build, {.convolution = "chain"});
}

TEST(Chain, AddsAResidualToItsLastLink) {
  const auto build = [](Network& network) {
    const int64_t side = network.between(4, 24);
    const std::string image = network.conv(network.input({2, 3, side, side}), 3, 18, 1);
    const std::string filtered =
        network.node("Conv", {network.conv(image, 18, 18, 1), network.weight({18, 1, 3, 3})},
                     {{"group", int64_t{18}}, {"pads", Shape(4, 1)}});
    const std::string last = network.chance() ? network.conv(filtered, 18, 18, 1) : filtered;
    network.output(network.node("Add", {last, image}));
  };
  check_seeds(8, "chain", build, {.convolution = "chain"});
}

TEST(Chain, LeavesOutAnImageThatOthersRead) {
  Network network;
  const std::string expanded = network.conv(network.input({1, 8, 12, 12}), 8, 32, 1);
  const std::string filtered = add_narrow_groups(network, expanded, 32, 1);
  network.output(network.conv(filtered, 32, 8, 1));
  network.output(expanded);
  const Options options{.convolution = "chain"};
  EXPECT_THAT(network.methods(options), testing::IsSupersetOf({"direct", "chain"}));
  EXPECT_TRUE(network.matches_reference(options));
}

}  // namespace
}  // namespace runoff::engine
