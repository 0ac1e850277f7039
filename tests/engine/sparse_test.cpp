// The product that skips zeros, by itself and inside convolutions.
#include "engine/cpu/sparse.h"

#include "engine/properties.h"

namespace runoff::engine {
namespace {

// About one value in `period` is not zero.
Tensor sparse_tensor(Network& network, const Shape& shape, int64_t period) {
  Tensor tensor = network.uniform(shape);
  for (float& value : std::span(tensor.data<float>(), tensor.size())) {
    value = network.between(1, period) == 1 ? value : 0;
  }
  return tensor;
}

TEST(Sparse, MatchesTheReference) {
  const auto build = [](Network& network) {
    const int64_t kernel = network.between(0, 3) == 0 ? 3 : 1;
    const int64_t channels = network.between(32, kernel == 1 ? 200 : 70);
    const int64_t filters =
        network.chance() ? 16 * network.between(3, 12) : network.between(48, 150);
    const int64_t stride = network.between(1, 2);
    const Shape image{network.between(1, 2), channels, 4 * stride, network.between(4, 6) * stride};
    const std::string input = network.input(sparse_tensor(network, image, network.between(2, 12)));
    const std::string weights =
        scaled_weight(network, {filters, channels, kernel, kernel}, channels * kernel * kernel);
    add_epilogue(network,
                 network.node("Conv", {input, weights, network.weight({filters})},
                              {{"pads", Shape(4, kernel / 2)}, {"strides", Shape(2, stride)}}));
  };
  check_seeds(32, "direct", build, {.convolution = "direct"});
}

TEST(Sparse, StillMultipliesZeroByAnInfiniteWeight) {
  Network network;
  Tensor weights = network.uniform({128, 128, 1, 1});
  weights.data<float>()[777] = infinity;
  const std::string image = network.input(sparse_tensor(network, {1, 128, 6, 6}, 20));
  network.output(network.node("Conv", {image, network.constant(weights)}));
  EXPECT_TRUE(network.matches_reference());
}

// Shows that the tests above see the sparse product, and not only the dense one.
TEST(Sparse, TakesRowsOfManyZerosAndLeavesOthers) {
  constexpr int64_t rows = 24;
  constexpr int64_t size = 128;
  Network network;
  ThreadPool pool(1);
  WeightCache cache;
  const std::vector<float> ones(size * size, 1);
  std::vector<float> output(rows * size);
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    if (simd->lanes == 1) {
      continue;
    }
    const cpu::Convolution problem{.channels = size, .filters = size};
    const cpu::Panels panels(problem, rows, {*simd, pool, cache});
    cpu::Sparse sparse(problem, panels, {rows, 1, size}, *simd);
    sparse.use_weights(ones);
    std::vector<std::byte> scratch(sparse.scratch_bytes());
    const auto panels_taken = [&](int64_t period) {
      const Tensor row = sparse_tensor(network, {size}, period);
      const std::vector<const float*> sources(rows, row.data<float>());
      return sparse.multiply(sources.data(), rows, {0, panels.count()},
                             {.output = output.data(), .output_stride = size, .bias = ones.data()},
                             scratch.data());
    };
    EXPECT_EQ(panels_taken(8), panels.count()) << simd->name;
    EXPECT_EQ(panels_taken(1), 0) << simd->name;
  }
}

}  // namespace
}  // namespace runoff::engine
