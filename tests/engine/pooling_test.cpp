// Pooling, and the means of whole images.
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

}  // namespace
}  // namespace runoff::engine
