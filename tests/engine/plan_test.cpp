// The arena, the split of work, the choice of method, and what plans share.
#include <gmock/gmock.h>

#include <thread>

#include "engine/allocations.h"
#include "engine/arena.h"
#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"
#include "engine/executor.h"
#include "engine/network.h"
#include "engine/passes/passes.h"
#include "engine/weight_cache.h"

namespace runoff::engine {
namespace {

TEST(Arena, NeverOverlapsBlocksThatLiveTogether) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Block> blocks(random.between(0, 30));
    for (Block& block : blocks) {
      block.bytes = random.between(0, 999);
      block.first_step = random.between(0, 20);
      block.last_step = block.first_step + random.between(0, 6);
    }
    const ArenaLayout layout = lay_out(blocks);
    for (size_t a = 0; a < blocks.size(); ++a) {
      ASSERT_EQ(layout.offsets[a] % tensor_alignment, 0U);
      ASSERT_LE(layout.offsets[a] + blocks[a].bytes, layout.bytes);
      for (size_t b = 0; b < a; ++b) {
        const bool together = std::max(blocks[a].first_step, blocks[b].first_step) <=
                              std::min(blocks[a].last_step, blocks[b].last_step);
        const bool overlap =
            std::max(layout.offsets[a], layout.offsets[b]) <
            std::min(layout.offsets[a] + blocks[a].bytes, layout.offsets[b] + blocks[b].bytes);
        ASSERT_FALSE(together && overlap) << "trial " << trial;
      }
    }
  }
}

TEST(Arena, FindsRoomThatTheLargestBlocksWouldHide) {
  constexpr size_t unit = size_t{8} << 20U;
  // Largest first, the last two would lie one above the other, on top of the first.
  const ArenaLayout layout =
      lay_out({{4 * unit, 0, 0}, {4 * unit, 2, 2}, {3 * unit, 0, 1}, {3 * unit, 1, 2}});
  EXPECT_EQ(layout.bytes, 7 * unit);
}

TEST(Arena, HoldsAChainInTheRoomOfTwoValues) {
  Network network;
  std::string x = network.input({1024});
  for (int step = 0; step < 10; ++step) {
    x = network.node("Tanh", {x});
  }
  network.output(x);
  const auto engine = network.load();
  engine->run(network.samples);
  EXPECT_EQ(engine->memory_use().arena_bytes, 2 * network.samples[0].bytes().size());
}

TEST(Split, KeepsAllThreadsBusyAtBatchOne) {
  // The 14x14 and 56x56 layers of a typical CNN.
  for (const cpu::Grid& grid :
       {cpu::Grid{196, 4, 120, 8000, 300, 590'000}, cpu::Grid{3136, 1, 240, 2000, 50, 150'000}}) {
    const double alone = cpu::split_grid(grid, 1).cycles;
    for (const int threads : {2, 3, 8, 64}) {
      const cpu::Split split = cpu::split_grid(grid, threads);
      EXPECT_GE(split.tasks(), threads * 3 / 4);
      EXPECT_LE(split.rows(grid, 0).size(), grid.max_rows);
      EXPECT_LT(split.cycles, alone / threads * (threads == 64 ? 2 : 1.25)) << threads;
    }
  }
}

TEST(Split, LeavesTinyWorkToOneThread) {
  EXPECT_EQ(cpu::split_grid({1, 4, 100, 60, 10, 4000}, 8).tasks(), 1);
}

TEST(CostModel, TakesSmallerTilesWhereWeightsOutweighTheImage) {
  const auto method = [](int64_t channels, int64_t side) {
    Network network;
    network.output(network.conv(network.input({1, channels, side, side}), channels, channels));
    return network.methods().at(1);
  };
  EXPECT_THAT(method(32, 48), testing::AnyOf("winograd4", "winograd6"));
  EXPECT_EQ(method(128, 2), "direct");
}

TEST(CostModel, CountsDirectlySoThatZerosAreExact) {
  for (const double weight : {1.0, 1.0 / 9}) {
    Network network;
    const std::string ones = network.constant(network.uniform({32, 32, 3, 3}, weight, weight));
    network.output(network.node("Conv", {network.input({1, 32, 48, 48}), ones}));
    EXPECT_EQ(network.methods().at(1), "direct");
  }
}

Network small_cnn() {
  Network network;
  std::string x = network.node("Relu", {network.conv(network.input({1, 3, 12, 12}), 3, 16)});
  x = network.batch_normalization(network.conv(x, 16, 16), 16);
  x = network.node("Flatten", {network.node("GlobalAveragePool", {x})});
  const std::string weights = network.node("Transpose", {network.weight({5, 16})});
  network.output(network.node("Softmax", {network.node("MatMul", {x, weights})}));
  return network;
}

TEST(Plans, SharePackedWeightsAndAreBoundedInNumber) {
  Network network = small_cnn();
  const auto engine = network.load({.convolution = "winograd4"});
  engine->run(network.samples);
  const size_t packed_bytes = engine->memory_use().packed_bytes;
  EXPECT_GT(packed_bytes, 0U);
  for (int64_t trial = 0; trial < 3 * int64_t{max_plans}; ++trial) {
    network.samples = {network.uniform({1 + trial % 3, 3, 4 + trial % 5, 6})};
    const Tensor want = network.run({.reference_only = true})[0];
    ASSERT_TRUE(is_close(engine->run(network.samples)[0], want, 1e-3));
  }
  EXPECT_EQ(engine->memory_use().plans, max_plans);
  EXPECT_EQ(engine->memory_use().packed_bytes, packed_bytes);
}

TEST(Plans, ShareTheWeightsOfALoneBatchNormalization) {
  Network network;
  network.output(network.batch_normalization(network.input({1, 32, 8, 8}), 32));
  const auto engine = network.load();
  engine->prepare({{DType::float32, {1, 32, 8, 8}}});
  const size_t packed_bytes = engine->memory_use().packed_bytes;
  engine->prepare({{DType::float32, {2, 32, 8, 8}}});
  EXPECT_EQ(engine->memory_use().packed_bytes, packed_bytes);
}

TEST(Plans, PackNoWeightsFromAFileThatChanged) {
  Network network;
  network.output(network.conv(network.input({1, 16, 8, 8}), 16, 16));
  for (auto& [name, weight] : network.model.graph.weights) {
    weight.require_unchanged = [] { throw InputError("changed"); };
  }
  EXPECT_THROW(network.run(), InputError);
}

TEST(Plans, GiveBackTheArenaOfOneThatIsDropped) {
  const auto engine = small_cnn().load();
  engine->prepare({{DType::float32, {64, 3, 32, 32}}});
  const size_t large = engine->memory_use().arena_bytes;
  for (int64_t batch = 1; batch <= int64_t{max_plans}; ++batch) {
    engine->prepare({{DType::float32, {batch, 3, 4, 4}}});
  }
  EXPECT_LT(engine->memory_use().arena_bytes, large / 8);
}

TEST(Plans, ReleaseTheFilesPagesOfAllThatTheyPack) {
  Network network = small_cnn();
  std::map<std::string, size_t> released;
  for (auto& [name, weight] : network.model.graph.weights) {
    weight.release = [&released, key = name](Bytes part) { released[key] += part.size(); };
  }
  network.run();
  int filters = 0;
  for (const auto& [name, weight] : network.model.graph.weights) {
    if (weight.type.shape.size() == 4) {
      EXPECT_EQ(released[name], weight.raw.size());
      ++filters;
    }
  }
  EXPECT_EQ(filters, 2);
}

TEST(Plans, RunWithoutAllocating) {
  Network network = small_cnn();
  const std::vector<Tensor> other{network.uniform({4, 3, 40, 40})};
  const auto engine = network.load({.threads = 2});
  const int64_t at_first = allocations_so_far();
  engine->prepare({network.samples[0].type()});
  engine->prepare({other[0].type()});
  const int64_t before = allocations_so_far();
  ASSERT_GT(before, at_first);
  for (int round = 0; round < 2; ++round) {
    engine->run(network.samples);
    engine->run(other);
  }
  EXPECT_EQ(allocations_so_far(), before);
}

TEST(Plans, ServeSeveralExecutorsAtOnce) {
  const Network network = small_cnn();
  const std::vector<Tensor> inputs{Network().uniform({2, 3, 24, 24})};
  Program program = lower(network.model);
  infer_and_fold(program, {inputs[0].type()});
  choose_fast_kernels(program);
  fuse(program);
  assign_layouts(program);
  ThreadPool pool(2);
  WeightCache weights;
  const auto plan =
      std::make_shared<const Plan>(make_plan(program, {*cpu::usable_simd()[0], pool, weights}));
  const Tensor want = network.load({.threads = 2})->run(inputs)[0].clone();

  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      Executor executor(plan, allocate_aligned(plan->arena_bytes), pool);
      for (int round = 0; round < 20; ++round) {
        EXPECT_TRUE(is_close(executor.run(inputs)[0], want, 0));
      }
    });
  }
}

}  // namespace
}  // namespace runoff::engine
