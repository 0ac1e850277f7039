// Winograd's method, and when it is chosen.
#include "engine/cpu/convolution.h"
#include "engine/properties.h"
#include "engine/thread_pool.h"
#include "engine/weight_cache.h"

namespace runoff::engine {
namespace {

class Winograd : public testing::TestWithParam<std::string> {};

TEST_P(Winograd, MatchesTheReference) {
  const auto build = [](Network& network) {
    const int64_t channels = network.between(16, 35);
    const bool large = network.between(0, 7) == 0;
    const int64_t filters = network.between(1, large ? 9 : 80);
    Shape pads(4);
    std::ranges::generate(pads, [&] { return network.between(0, 2); });
    const int64_t most = large ? 50 : 12;
    const std::string image = network.input(
        {network.between(1, 2), channels, network.between(3, most), network.between(3, most)});
    const std::string weights = scaled_weight(network, {filters, channels, 3, 3}, 9 * channels);
    add_epilogue(network, network.node("Conv", {image, weights, network.weight({filters})},
                                       {{"pads", pads}}));
  };
  const double tolerance = GetParam() == "winograd6" ? 1e-4 : 2e-5;
  check_seeds(32, GetParam(), build, {.convolution = GetParam()}, tolerance);
}

TEST_P(Winograd, MatchesTheReferenceWhenDilated) {
  const auto build = [](Network& network) {
    const int64_t dilation = network.between(2, 5);
    const auto size = [&] { return 2 * dilation + network.between(1, 24); };
    Shape pads(4);
    std::ranges::generate(pads, [&] { return network.between(0, dilation); });
    const std::string image = network.input({network.between(1, 2), 16, size(), size()});
    const std::string weights = scaled_weight(network, {network.between(1, 9), 16, 3, 3}, 144);
    add_epilogue(network, network.node("Conv", {image, weights},
                                       {{"pads", pads}, {"dilations", Shape(2, dilation)}}));
  };
  check_seeds(16, GetParam(), build, {.convolution = GetParam()}, 1e-4);
}

TEST_P(Winograd, SurvivesValuesThatOverflowOnlyInItsTransforms) {
  Network network;
  const std::string image = network.input(network.uniform({1, 16, 8, 8}, 1e38, 3e38));
  const std::string weights = network.constant(network.uniform({4, 16, 3, 3}, -1e-30, 1e-30));
  network.output(network.node("Conv", {image, weights}));
  EXPECT_TRUE(network.matches_reference({.convolution = GetParam()}));
}

// Also shows that the other tests see Winograd's own results, and not those of its fallback.
TEST_P(Winograd, NeedsNoSecondSetOfWeightsForFiniteValues) {
  Network network;
  network.output(network.conv(network.input({1, 19, 9, 9}), 19, 21));
  const auto engine = network.load({.convolution = GetParam()});
  engine->prepare({network.samples[0].type()});
  const size_t packed_bytes = engine->memory_use().packed_bytes;
  engine->run(network.samples);
  EXPECT_EQ(engine->memory_use().packed_bytes, packed_bytes);
}

INSTANTIATE_TEST_SUITE_P(Tiles, Winograd, testing::Values("winograd2", "winograd4", "winograd6"));

TEST(WinogradOfFourTaps, MatchesTheReference) {
  const auto build = [](Network& network) {
    const int64_t channels = network.between(16, 20);
    const std::string image =
        network.input({1, channels, network.between(4, 16), network.between(4, 16)});
    const Shape shape{network.between(1, 20), channels, 4, 4};
    add_epilogue(network,
                 network.node("Conv", {image, scaled_weight(network, shape, 16 * channels)},
                              {{"pads", Shape{1, 2, 2, 0}}}));
  };
  check_seeds(8, "winograd5", build, {.convolution = "winograd5"}, 1e-4);
}

TEST(WinogradOfPhases, MatchesTheReferenceAtStrideTwo) {
  for (const auto& [method, least_taps] : {std::pair("winograd4", 5), {"winograd5", 7}}) {
    const auto build = [taps = least_taps](Network& network) {
      const int64_t channels = network.between(1, 7);
      Shape pads(4);
      std::ranges::generate(pads, [&] { return network.between(0, 4); });
      std::string image = network.input(
          {network.between(1, 2), channels, network.between(8, 30), network.between(8, 30)});
      if (network.chance()) {
        image = network.node("MaxPool", {image}, {{"kernel_shape", Shape{1, 1}}});
      }
      const Shape shape{network.between(1, 70), channels, taps + network.between(0, 1),
                        taps + network.between(0, 1)};
      add_epilogue(network,
                   network.node("Conv", {image, scaled_weight(network, shape, 49 * channels)},
                                {{"pads", pads}, {"strides", Shape{2, 2}}}));
    };
    check_seeds(24, method, build, {.convolution = method}, 1e-4);
  }
}

TEST(WinogradOfStrideTwo, MatchesTheReference) {
  const auto build = [](Network& network) {
    const int64_t channels = network.between(16, 40);
    const bool large = network.between(0, 5) == 0;
    Shape pads(4);
    std::ranges::generate(pads, [&] { return network.between(0, 2); });
    const auto side = [&] { return large ? network.between(60, 90) : network.between(3, 24); };
    const std::string image = network.input({network.between(1, 2), channels, side(), side()});
    const int64_t filters = network.between(1, large ? 3 : 80);
    const std::string weights = scaled_weight(network, {filters, channels, 3, 3}, 9 * channels);
    add_epilogue(network, network.node("Conv", {image, weights, network.weight({filters})},
                                       {{"pads", pads}, {"strides", Shape{2, 2}}}));
  };
  for (const char* method : {"winograd3", "winograd5"}) {
    check_seeds(24, method, build, {.convolution = method}, 2e-5);
  }
}

TEST(WinogradChoice, LeavesAFirstLayerAloneIfItHasLittleOfTheWork) {
  for (const auto& [later_taps, method] : {std::pair(1, "winograd5"), {13, "direct"}}) {
    Network network;
    const std::string first =
        network.node("Conv", {network.input({1, 3, 60, 60}), network.weight({64, 3, 7, 7})},
                     {{"pads", Shape(4, 3)}, {"strides", Shape{2, 2}}});
    network.output(network.conv(first, 64, 64, later_taps));
    EXPECT_EQ(network.methods()[0], method);
  }
}

TEST(WinogradChoice, AddsAtMost64MiBToALayersWeights) {
  constexpr int64_t channels = 1024;
  ThreadPool pool(1);
  WeightCache cache;
  // On so large an image, a larger tile always saves more time than its weights cost.
  const ops::WindowAxis axis{480, 480, 3, 1, 1, 1, 1};
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    const auto tile_for = [&](int64_t filters) {
      const cpu::Convolution problem{.height = axis,
                                     .width = axis,
                                     .channels = channels,
                                     .filters = filters,
                                     .input_stride = channels};
      return choose_winograd_tile(problem, {*simd, pool, cache});
    };
    for (const auto& [tile, smaller] : {std::pair(6, 4), {4, 2}, {2, 0}}) {
      const int64_t added_bytes = channels * ((tile + 2) * (tile + 2) - 9) * int64_t{sizeof(float)};
      const int64_t most_filters = (int64_t{64} << 20U) / added_bytes;
      EXPECT_EQ(tile_for(most_filters), tile) << simd->name;
      EXPECT_EQ(tile_for(most_filters + 1), smaller) << simd->name;
    }
  }
}

}  // namespace
}  // namespace runoff::engine
