// Convolutions that read an upsampled image, by itself or through a Concat.
#include <gmock/gmock.h>

#include "engine/properties.h"

namespace runoff::engine {
namespace {

using testing::ElementsAre;

std::string resized(Network& network, const std::string& image, float factor = 2,
                    const Attributes& attributes = {}) {
  const Tensor scales = Tensor::of(DType::float32, {4}, std::vector<float>{1, 1, factor, factor});
  return network.node("Resize", {image, "", network.constant(scales)}, attributes);
}

std::string joined_channels(Network& network, const Names& images) {
  return network.node("Concat", images, {{"axis", int64_t{1}}});
}

void add_decoder(Network& network, int64_t taps) {
  const bool large = network.between(0, 7) == 0;
  const auto side = [&] { return large ? network.between(20, 30) : network.between(1, 8); };
  const Shape small{network.between(1, 2), network.between(16, 35), side(), side()};
  std::string image = resized(network, network.input(small));
  int64_t channels = small[1];
  if (network.between(0, 2) > 0) {
    // With as many channels on both sides, only their place tells the packed weights apart.
    const int64_t more = network.chance() ? channels : network.between(1, 20);
    const std::string skipped = network.input({small[0], more, 2 * small[2], 2 * small[3]});
    image =
        joined_channels(network, network.chance() ? Names{image, skipped} : Names{skipped, image});
    channels += more;
  }
  const int64_t filters = network.between(2, large ? 4 : 70);
  const std::string weights =
      scaled_weight(network, {filters, channels, taps, taps}, taps * taps * channels);
  image = network.node("Conv", {image, weights, network.weight({filters})},
                       {{"pads", Shape(4, taps / 2)}});
  add_epilogue(network, network.chance() ? network.batch_normalization(image, filters) : image);
}

TEST(Upsampling, MatchesTheReferenceBeforeThreeTaps) {
  for (const std::string method : {"direct", "winograd2", "winograd4", "winograd6"}) {
    check_seeds(
        24, method, [](Network& network) { add_decoder(network, 3); }, {.convolution = method},
        method == "winograd6" ? 1e-4 : 2e-5);
  }
}

TEST(Upsampling, MatchesTheReferenceBeforeOneTap) {
  check_seeds(40, "resize", [](Network& network) { add_decoder(network, 1); });
}

// Without those that only bring an input or an output into its layout.
Names steps_of(const Network& network) {
  Names methods = network.methods({.convolution = "direct"});
  std::erase(methods, "layout");
  return methods;
}

Names steps_through_concat(int64_t taps) {
  Network network;
  const std::string image = joined_channels(
      network, {resized(network, network.input({1, 16, 3, 4})), network.input({1, 9, 6, 8})});
  network.output(network.conv(image, 25, 8, taps));
  return steps_of(network);
}

TEST(Upsampling, NeitherResizesNorJoinsBeforeThreeTaps) {
  EXPECT_THAT(steps_through_concat(3), ElementsAre("direct", "direct"));
}

TEST(Upsampling, ComesAfterOneTap) {
  EXPECT_THAT(steps_through_concat(1), ElementsAre("direct", "resize", "direct"));
}

TEST(Upsampling, StaysUnlessItRepeatsEachPixelTwice) {
  const Attributes shifted{{"coordinate_transformation_mode", std::string("asymmetric")},
                           {"nearest_mode", std::string("ceil")}};
  for (const auto& [factor, attributes] : std::vector<std::pair<float, Attributes>>{
           {3, {}}, {2, {{"mode", std::string("linear")}}}, {2, shifted}}) {
    Network network;
    network.output(
        network.conv(resized(network, network.input({1, 16, 3, 4}), factor, attributes), 16, 8));
    EXPECT_THAT(steps_of(network), ElementsAre("resize", "direct"));
    EXPECT_TRUE(network.matches_reference({}, 1e-4));
  }
}

TEST(Upsampling, StaysBeforeOtherWindows) {
  for (const Attributes& window : {Attributes{{"pads", Shape{0, 1, 1, 1}}},
                                   Attributes{{"pads", Shape(4, 1)}, {"strides", Shape{1, 2}}},
                                   Attributes{{"pads", Shape(4, 1)}, {"dilations", Shape{2, 1}}}}) {
    Network network;
    const std::string image = resized(network, network.input({1, 16, 3, 4}));
    network.output(network.node("Conv", {image, network.weight({8, 16, 3, 3})}, window));
    EXPECT_THAT(steps_of(network), ElementsAre("resize", "direct"));
  }
}

}  // namespace
}  // namespace runoff::engine
