// Attention and batched products, in the forms that exporters write.
#include <gmock/gmock.h>

#include "engine/properties.h"

namespace runoff::engine {
namespace {

using testing::ElementsAre;

std::string number(Network& network, float value) {
  return network.constant(Tensor::of(DType::float32, {}, std::vector{value}));
}

std::string transposed(Network& network, const std::string& value, const Shape& order) {
  return network.node("Transpose", {value}, {{"perm", order}});
}

std::string reshaped(Network& network, const std::string& value, const Shape& shape) {
  return network.node("Reshape", {value, network.integers(shape)});
}

std::string random_flags(Network& network, const Shape& shape) {
  std::vector<int64_t> flags(element_count(shape));
  std::ranges::generate(flags, [&] { return network.between(0, 3) == 0 ? 1 : 0; });
  return network.input(Tensor::of(DType::boolean, shape, flags));
}

struct Heads {
  int64_t batch, heads, queries, keys, size;

  explicit Heads(Network& network)
      : batch(network.between(1, 2)),
        heads(network.between(1, 3)),
        queries(network.between(1, network.chance() ? 9 : 130)),
        keys(network.between(1, network.chance() ? 9 : 90)),
        size(network.between(1, 20)) {}

  // [batch, heads, length, size], from the tokens as a projection leaves them.
  std::string input(Network& network, int64_t length) const {
    const std::string tokens = network.input({batch, length, heads * size});
    return transposed(network, reshaped(network, tokens, {batch, length, heads, size}),
                      {0, 2, 1, 3});
  }

  Shape mask_shape(Network& network) const {
    Shape shape{batch, heads, queries, keys};
    for (int64_t& each : shape) {
      each = network.chance() ? each : 1;
    }
    return shape;
  }
};

std::string random_step(Network& network, const Heads& heads, const std::string& scores) {
  const Shape mask = heads.mask_shape(network);
  switch (network.between(0, 5)) {
    case 0:
      return network.node("Div", {scores, number(network, 1.5)});
    case 1:
      return network.node("Add", {network.input(mask), scores});
    case 2:
      return network.node("Where",
                          {random_flags(network, mask), number(network, -infinity), scores});
    case 3:
      return network.node("Where", {random_flags(network, mask), scores,
                                    number(network, std::numeric_limits<float>::lowest())});
    case 4:
      return network.node("Tanh", {scores});
    default:
      return reshaped(network, reshaped(network, scores, {-1, heads.queries, heads.keys}),
                      {heads.batch, heads.heads, heads.queries, heads.keys});
  }
}

TEST(Attention, IsOneStepWhateverIsDoneToTheScores) {
  check_seeds(120, "attention", [](Network& network) {
    const Heads heads(network);
    const std::string queries =
        network.node("Mul", {heads.input(network, heads.queries), number(network, 0.7F)});
    const std::string keys = transposed(network, heads.input(network, heads.keys), {0, 1, 3, 2});
    std::string scores = network.node("MatMul", {queries, keys});
    for (int64_t steps = network.between(0, 3); steps > 0; --steps) {
      scores = random_step(network, heads, scores);
    }
    scores = network.node("Softmax", {scores});
    if (network.chance()) {
      scores = network.node("Where", {network.node("IsNaN", {scores}), number(network, 0), scores});
    }
    const std::string mixed = network.node("MatMul", {scores, heads.input(network, heads.keys)});
    network.output(reshaped(network, transposed(network, mixed, {0, 2, 1, 3}),
                            {heads.batch, heads.queries, -1}));
    EXPECT_THAT(network.methods(), ElementsAre("attention"));
  });
}

TEST(Attention, TheOperatorIsFusedWithSharedKeysAndACausalMask) {
  for (int seed = 0; seed < 40; ++seed) {
    Network network(seed, 23);
    const Heads heads(network);
    const int64_t sharers = network.between(1, 3);
    const Shape keys{heads.batch, heads.heads, heads.keys, heads.size};
    const Names inputs{
        network.input({heads.batch, heads.heads * sharers, heads.queries, heads.size}),
        network.input(keys), network.input(keys), network.input({heads.queries, heads.keys})};
    network.output(network.node(
        "Attention", inputs,
        {{"is_causal", network.between(0, 1)}, {"softcap", network.chance() ? 2.0F : 0.0F}}));
    EXPECT_THAT(network.methods(), ElementsAre("attention")) << seed;
    EXPECT_TRUE(network.matches_reference({.threads = 1 + seed % 3})) << seed;
  }
}

TEST(Attention, AMaskOfAllKeysDoesNotBlurTheScores) {
  Network network;
  const std::string x = network.input({2, 9, 64});
  const std::string scores = network.node("MatMul", {x, transposed(network, x, {0, 2, 1})});
  const std::string mask = network.input(network.uniform({9}, -1e9, -1e9));
  const std::string weights = network.node("Softmax", {network.node("Add", {scores, mask})});
  network.output(network.node("MatMul", {weights, x}));
  network.samples[0] = network.uniform({2, 9, 64}, -4, 4);
  EXPECT_TRUE(network.matches_reference());
}

TEST(Attention, PaddedKeysGetNoWeight) {
  check_seeds(12, "attention", [](Network& network) {
    const int64_t keys = network.between(2, 70);
    const std::string x = network.input({2, keys, 8});
    std::vector<float> mask(2 * keys, std::numeric_limits<float>::lowest());
    std::fill_n(mask.begin(), keys + network.between(0, keys), 0.0F);
    const std::string scores = network.node("MatMul", {x, transposed(network, x, {0, 2, 1})});
    const std::string masked = network.node(
        "Add", {scores, network.input(Tensor::of(DType::float32, {2, 1, keys}, mask))});
    network.output(network.node("MatMul", {network.node("Softmax", {masked}), x}));
  });
}

TEST(Attention, KeepsWeightsThatAreAnOutput) {
  Network network;
  const std::string x = network.input({2, 7, 5});
  const std::string weights =
      network.node("Softmax", {network.node("MatMul", {x, transposed(network, x, {0, 2, 1})})});
  network.output(weights);
  network.output(network.node("MatMul", {weights, x}));
  EXPECT_THAT(network.methods(), ElementsAre("batched", "softmax", "batched"));
  EXPECT_TRUE(network.matches_reference());
}

TEST(Attention, TakesMemoryInProportionToTheSequence) {
  const auto arena_bytes = [](int64_t length) {
    Network network;
    const std::string x = network.input({1, 2, length, 16});
    const std::string mask =
        network.node("Expand", {network.input({length}), network.integers({1, 1, length, length})});
    const std::string scores = network.node("MatMul", {x, transposed(network, x, {0, 1, 3, 2})});
    const std::string masked = network.node("Add", {scores, network.node("Neg", {mask})});
    network.output(network.node("MatMul", {network.node("Softmax", {masked}), x}));
    const std::unique_ptr<Engine> engine = network.load();
    engine->prepare({network.samples[0].type(), network.samples[1].type()});
    return engine->memory_use().arena_bytes;
  };
  EXPECT_LE(arena_bytes(16'000), 8 * arena_bytes(2'000));
}

TEST(Attention, ANewLengthPacksNoWeightsAgain) {
  Network network;
  network.output(network.node("MatMul", {network.input({1, 1, 48}), network.weight({48, 64})}));
  const std::unique_ptr<Engine> engine = network.load({.threads = 4});
  for (const int64_t length : {1, 7, 200}) {
    engine->prepare({{DType::float32, {1, length, 48}}});
    EXPECT_EQ(engine->memory_use().packed_bytes, sizeof(float) * 48 * 64);
  }
}

// An operand of this shape, which a random move makes from an input.
std::string moved_input(Network& network, const Shape& shape) {
  Shape wider = shape;
  const int64_t axis = network.between(0, std::ssize(shape) - 1);
  switch (network.between(0, 4)) {
    case 0:
      wider[axis] *= 2;
      return network.node("Slice",
                          {network.input(wider), network.integers({-1}), network.integers({-1000}),
                           network.integers({axis}), network.integers({-2})});
    case 1:
      wider[axis] += 3;
      return network.split(network.input(wider), {3, shape[axis]}, axis)[1];
    case 2:
      wider.insert(wider.begin() + axis, 3);
      return network.node(
          "Gather",
          {network.input(wider), network.constant(Tensor::of(DType::int64, {}, Shape{-2}))},
          {{"axis", axis}});
    case 3:
      return network.node("Transpose", {network.input(Shape(shape.rbegin(), shape.rend()))});
    default:
      // Strides cannot always express this one.
      return reshaped(network, network.node("Transpose", {network.input(shape)}), shape);
  }
}

TEST(BatchedProduct, ReadsAndWritesThroughMoves) {
  check_seeds(120, "batched", [](Network& network) {
    const auto size = [&] { return network.between(1, network.between(0, 5) == 0 ? 280 : 12); };
    const int64_t depth = size();
    const int64_t items = network.between(1, 3);
    const std::string left = moved_input(network, {2, network.chance() ? items : 1, size(), depth});
    const std::string right = moved_input(network, {items, depth, size()});
    const std::string product = network.node("MatMul", {left, right});
    network.output(
        transposed(network, product, network.chance() ? Shape{1, 2, 0, 3} : Shape{0, 1, 3, 2}));
  });
}

}  // namespace
}  // namespace runoff::engine
