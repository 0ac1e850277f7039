// Pooling, and the means of whole images.
#include "engine/cpu/sliding.h"
#include "engine/properties.h"

namespace runoff::engine {
namespace {

TEST(Pooling, MatchesTheReference) {
  check_seeds(120, "pooling", [](Network& network) {
    const RandomWindow window(network, true);
    Attributes attributes = window.attributes();
    attributes["ceil_mode"] = network.between(0, 1);
    attributes["count_include_pad"] = network.between(0, 1);
    const std::string image =
        network.input(joined({network.between(1, 2), network.between(1, 90)}, window.image));
    network.output(network.node("MaxPool", {image}, attributes));
    network.output(network.node("AveragePool", {image}, attributes));
    network.output(network.node("GlobalAveragePool", {image}));
    const Shape axes = window.image.size() == 2 ? Shape{-1, 2} : Shape{2};
    network.output(network.node("ReduceMean", {image, network.integers(axes)},
                                {{"keepdims", network.between(0, 1)}}));
  });
}

TEST(Pooling, SharesTheChannelsOfOnePixelAmongThreads) {
  Network network;
  const std::string image = network.input({1, 333, 40, 40});
  network.output(network.node("GlobalAveragePool", {image}));
  network.output(network.node("GlobalMaxPool", {image}));
  EXPECT_TRUE(network.matches_reference({.threads = 3}));
  EXPECT_EQ(cpu::channels_per_task({.channels = 2048}, 1, 8, 64), 32);
  EXPECT_EQ(cpu::channels_per_task({.channels = 2048}, 64, 8, 64), 2048);
}

TEST(Pooling, KeepsTheMeanOfALongSignal) {
  for (const Shape& shape : {Shape{1, 1, 1'000'000}, Shape{1, 1, 1'000'000, 1}}) {
    Network network;
    network.output(
        network.node("GlobalAveragePool", {network.input(network.uniform(shape, 0.1, 0.1001))}));
    EXPECT_TRUE(network.matches_reference({}, 2e-5));
  }
}

}  // namespace
}  // namespace runoff::engine
