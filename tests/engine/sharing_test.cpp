// One loaded model, and several callers.
#include <thread>

#include "base/testing.h"
#include "engine/network.h"

namespace runoff::engine {
namespace {

Network encoder_and_decoder() {
  Network network;
  const std::string x = network.silu(network.conv(network.input({1, 3, 12, 12}), 3, 16));
  const std::string y = network.node("Add", {network.silu(network.conv(x, 16, 16)), x});
  network.output(
      network.node("ConvTranspose",
                   {network.node("Concat", {x, y}, {{"axis", 1}}), network.weight({32, 4, 2, 2})},
                   {{"strides", Shape{2, 2}}}));
  return network;
}

TEST(Sharing, PacksNoWeightTwice) {
  Network network = encoder_and_decoder();
  const auto first = network.load({.convolution = "direct"});
  first->run(network.samples);
  const size_t packed_bytes = first->memory_use().packed_bytes;
  const auto second = first->share();
  EXPECT_EQ(second->memory_use().arena_bytes, 0U);
  second->run(network.samples);
  second->run(std::vector{network.uniform({2, 3, 14, 12})});
  EXPECT_GT(packed_bytes, 0U);
  EXPECT_EQ(second->memory_use().packed_bytes, packed_bytes);
}

TEST(Sharing, KeepsOutputsApartAndOutlivesTheFirstEngine) {
  Network network = encoder_and_decoder();
  auto first = network.load();
  const auto second = first->share();
  const Tensor& output = second->run(network.samples)[0];
  const Tensor want = output.clone();
  first->run(std::vector{network.uniform(network.samples[0].shape())});
  EXPECT_TRUE(identical(output, want));
  first.reset();
  EXPECT_TRUE(identical(second->run(network.samples)[0], want));
}

// There are more shapes than plans, so plans are made and dropped while others run.
TEST(Sharing, GivesConcurrentCallersTheBitsOfASingleOne) {
  constexpr int callers = 4;
  constexpr size_t shapes = max_plans + 3;
  Network network = encoder_and_decoder();
  const auto alone = network.load({.threads = 2});
  std::vector<Tensor> inputs;
  std::vector<Tensor> wanted;
  for (int64_t index = 0; index < int64_t{shapes}; ++index) {
    inputs.push_back(network.uniform({1 + index % 2, 3, 8 + index, 20}));
    wanted.push_back(alone->run(std::span(&inputs.back(), 1))[0].clone());
  }
  const auto shared = network.load({.threads = 2});
  std::vector<std::jthread> threads;
  threads.reserve(callers);
  for (int caller = 0; caller < callers; ++caller) {
    threads.emplace_back([&, caller] {
      const auto engine = shared->share();
      for (size_t round = 0; round < 2 * shapes; ++round) {
        const size_t index = round * (1 + caller / 2) % shapes;
        EXPECT_TRUE(identical(engine->run(std::span(&inputs[index], 1))[0], wanted[index]));
      }
    });
  }
}

}  // namespace
}  // namespace runoff::engine
