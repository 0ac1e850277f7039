// Every fast kernel, on every instruction set that this CPU has, against the reference kernel.
#include <gmock/gmock.h>

#include <limits>

#include "engine/cpu/convolution.h"
#include "engine/network.h"
#include "engine/thread_pool.h"
#include "engine/weight_cache.h"

namespace runoff::engine {
namespace {

using testing::Contains;
using testing::Not;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

void plant_special_values(Network& network) {
  Tensor& sample = network.samples[0];
  for (const float value : {infinity, -infinity, not_a_number}) {
    if (network.chance()) {
      sample.data<float>()[network.between(0, sample.size() - 1)] = value;
    }
  }
}

// Checks the network that `build` makes from each seed, some with infinities and NaN in the input.
void check_seeds(int seeds, const std::string& method, const std::function<void(Network&)>& build,
                 Options options = {}, double tolerance = 1e-5) {
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(text("seed {}", seed));
    Network network(seed);
    build(network);
    if (seed % 4 == 3) {
      plant_special_values(network);
    }
    options.threads = 1 + seed % 3;
    const Names methods = network.methods(options);
    ASSERT_THAT(methods, Contains(method));
    ASSERT_THAT(methods, Not(Contains("reference")));
    ASSERT_TRUE(network.matches_reference(options, tolerance));
  }
}

std::string random_activation(Network& network, const std::string& value) {
  switch (network.between(0, 5)) {
    case 0:
      return network.node("Relu", {value});
    case 1:
      return network.node("Clip", {value, network.weight({}), network.weight({})});
    case 2:
      return network.node("Sigmoid", {value});
    case 3:
      return network.node("Tanh", {value});
    default:
      return value;
  }
}

// Ends the network with some of what fusion can take.
void add_epilogue(Network& network, std::string value) {
  network.output(value);
  const Shape shape = network.run()[0].shape();
  network.model.graph.outputs.clear();
  if (network.chance()) {
    value = network.node("Mul", {value, network.weight({})});
  }
  if (network.chance()) {
    value = network.node("Add", {network.input(shape), value});
  }
  network.output(random_activation(network, value));
}

// Small enough that a sum of them all is near 1, where the activations bend.
std::string scaled_weight(Network& network, const Shape& shape, int64_t depth) {
  const double reach = 2 / std::sqrt(static_cast<double>(depth));
  return network.constant(network.uniform(shape, -reach, reach));
}

struct RandomWindow {
  Shape image, kernel, strides, dilations, pads;

  // Pooling needs padding that is smaller than the window.
  RandomWindow(Network& network, bool is_pooling) {
    const int64_t rank = network.between(0, 4) == 0 ? 1 : 2;
    pads.resize(2 * rank);
    for (int64_t axis = 0; axis < rank; ++axis) {
      kernel.push_back(network.between(1, 4));
      strides.push_back(network.between(1, 3));
      dilations.push_back(network.between(0, 3) == 0 ? 2 : 1);
      const int64_t extent = (kernel[axis] - 1) * dilations[axis] + 1;
      const int64_t most = network.chance() ? (is_pooling ? kernel[axis] - 1 : 3) : 0;
      pads[axis] = network.between(0, most);
      pads[rank + axis] = network.between(0, most);
      const int64_t least = is_pooling ? extent : extent - pads[axis] - pads[rank + axis];
      image.push_back(std::max<int64_t>(least, 1) + network.between(0, axis + 1 == rank ? 16 : 6));
    }
  }

  Attributes attributes() const {
    return {
        {"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}};
  }
};

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void add_convolution(Network& network, int64_t groups, int64_t channels, int64_t filters) {
  const RandomWindow window(network, false);
  Attributes attributes = window.attributes();
  attributes["group"] = groups;
  std::string image =
      network.input(joined({network.between(1, 2), groups * channels}, window.image));
  if (network.chance()) {
    // Makes the input channels-last, even if it has few channels.
    image = network.node("MaxPool", {image}, {{"kernel_shape", Shape(window.image.size(), 1)}});
  }
  const std::string weights =
      scaled_weight(network, joined({groups * filters, channels}, window.kernel),
                    channels * element_count(window.kernel));
  const std::string bias = network.chance() ? network.weight({groups * filters}) : "";
  add_epilogue(network, network.node("Conv", {image, weights, bias}, attributes));
}

TEST(DirectConvolution, MatchesTheReference) {
  const auto build = [](Network& network) {
    const int64_t channels = network.between(1, network.chance() ? 8 : 36);
    add_convolution(network, 1, channels, network.between(1, network.chance() ? 20 : 140));
  };
  check_seeds(120, "direct", build, {.convolution = "direct"});
}

TEST(DirectConvolution, MatchesTheReferenceInGroups) {
  check_seeds(60, "direct", [](Network& network) {
    const int64_t groups = network.between(2, 4);
    const int64_t channels = network.between(1, 9);
    add_convolution(network, groups, channels, network.between(2, 35));
  });
}

TEST(DirectConvolution, MatchesTheReferenceOverSeveralBlocksOfDepth) {
  const auto build = [](Network& network) {
    add_convolution(network, 1, network.between(0, 2) == 0 ? 1100 : 150, 16);
  };
  check_seeds(8, "direct", build, {.convolution = "direct"});
}

TEST(DepthwiseConvolution, MatchesTheReference) {
  check_seeds(60, "depthwise",
              [](Network& network) { add_convolution(network, network.between(2, 90), 1, 1); });
}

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

// Each row of `dense`, followed by `gap` values that no kernel may use or change.
std::vector<float> with_gaps(const Tensor& dense, int64_t gap) {
  const int64_t columns = dense.shape()[1];
  std::vector<float> spread(dense.shape()[0] * (columns + gap), not_a_number);
  for (int64_t index = 0; index < dense.size(); ++index) {
    spread[index / columns * (columns + gap) + index % columns] = dense.data<float>()[index];
  }
  return spread;
}

TEST(Convolution, ReadsAndWritesSomeChannelsOfWiderImages) {
  constexpr int64_t side = 7;
  constexpr int64_t channels = 19;
  Network network;
  const Tensor image = network.uniform({side * side, channels});
  const Tensor residual = network.uniform({side * side, channels});
  const Value weights = Value::of(network.uniform({channels, channels, 3, 3}));
  const ops::WindowAxis axis{side, side, 3, 1, 1, 1, 1};
  ThreadPool pool(1);
  WeightCache cache;
  constexpr int64_t depthwise = -1;

  const auto compute = [&](const Target& target, int64_t tile, int64_t gap) {
    const int64_t groups = tile == depthwise ? channels : 1;
    cpu::Convolution problem{.height = axis,
                             .width = axis,
                             .groups = groups,
                             .channels = channels / groups,
                             .filters = channels / groups,
                             .input_stride = channels + gap,
                             .output_stride = channels + 2 * gap,
                             .residual_stride = channels + 3 * gap,
                             .weights = {weights.constant, 9 * channels, 9}};
    problem.apply({}, 1, {});
    const Routine routine = tile == depthwise ? prepare_depthwise(problem, target)
                            : tile == 0       ? prepare_direct(problem, target)
                                              : prepare_winograd(problem, tile, target);
    const std::vector<float> first = with_gaps(image, gap);
    const std::vector<float> second = with_gaps(residual, 3 * gap);
    std::vector<float> result = with_gaps(image, 2 * gap);
    std::array<const std::byte*, residual_slot + 1> inputs{};
    inputs[0] = reinterpret_cast<const std::byte*>(first.data());
    inputs[residual_slot] = reinterpret_cast<const std::byte*>(second.data());
    auto* output = reinterpret_cast<std::byte*>(result.data());
    const auto scratch = allocate_aligned(routine.scratch.thread_bytes);
    routine.kernel({inputs, {&output, 1}, &pool, nullptr, scratch.get()});
    return Tensor::of(DType::float32, {side * side, problem.output_stride}, result);
  };
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    for (const int64_t tile : Shape{depthwise, 0, 2, 4, 6}) {
      const Target target{*simd, pool, cache};
      const Tensor got = compute(target, tile, 5);
      const Tensor want =
          Tensor::of(DType::float32, got.shape(), with_gaps(compute(target, tile, 0), 10));
      EXPECT_TRUE(is_close(got, want, 0)) << simd->name << ", tile " << tile;
    }
  }
}

TEST(Convolution, SplitsOneImageEvenlyAmongSixtyFourThreads) {
  constexpr int threads = 64;
  ThreadPool pool(threads);
  WeightCache cache;
  // How much of the time the threads have work, if a row takes as long as any other.
  const auto evenness = [](const cpu::Split& split, int64_t rows) {
    const int64_t longest = divide_up(split.tasks(), threads) * divide_up(rows, split.row_parts);
    return static_cast<double>(rows * split.panel_parts) / static_cast<double>(longest * threads);
  };
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    const Target target{*simd, pool, cache};
    for (const int64_t side : {7, 14, 28, 56, 112}) {
      for (const int64_t taps : {1, 3}) {
        SCOPED_TRACE(text("{}, side {}, {} taps", simd->name, side, taps));
        const int64_t channels = 3584 / side;
        const ops::WindowAxis axis{side, side, taps, 1, 1, taps / 2, taps / 2};
        const cpu::Convolution problem{.height = axis,
                                       .width = axis,
                                       .channels = channels,
                                       .filters = channels,
                                       .input_stride = channels};
        EXPECT_GT(evenness(direct_split(problem, target), side * side), 0.85);
        if (taps == 3) {
          const int64_t tiles = divide_up(side, 2) * divide_up(side, 2);
          EXPECT_GT(evenness(winograd_split(problem, 2, target), tiles), 0.75);
        }
      }
    }
  }
}

TEST(MatrixProduct, GemmMatchesTheReference) {
  check_seeds(60, "direct", [](Network& network) {
    const int64_t rows = network.between(1, 14);
    const int64_t depth = network.between(1, network.chance() ? 20 : 1200);
    const int64_t columns = network.between(1, 140);
    const int64_t transposed = network.between(0, 1);
    const Shape weights = transposed == 1 ? Shape{columns, depth} : Shape{depth, columns};
    const Names addends{"", network.weight({}), network.weight({columns}),
                        network.weight({1, columns})};
    const Attributes attributes{{"transB", transposed},
                                {"alpha", network.chance() ? 1.0F : -0.5F},
                                {"beta", static_cast<float>(network.between(0, 2))}};
    add_epilogue(network,
                 network.node("Gemm",
                              {network.input({rows, depth}), scaled_weight(network, weights, depth),
                               addends[network.between(0, 3)]},
                              attributes));
  });
}

TEST(MatrixProduct, MatMulMatchesTheReference) {
  check_seeds(40, "direct", [](Network& network) {
    Shape shape(network.between(0, 3));
    std::ranges::generate(shape, [&] { return network.between(1, 7); });
    shape.push_back(network.between(1, 40));
    const int64_t columns = network.between(1, 70);
    const std::string product = network.node(
        "MatMul", {network.input(shape), scaled_weight(network, {shape.back(), columns}, 40)});
    add_epilogue(network, network.node("Add", {product, network.weight({columns})}));
  });
}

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

TEST(Arithmetic, BroadcastsAsTheReferenceDoesInEitherLayout) {
  const auto build = [](Network& network) {
    Shape shape(network.between(0, 4));
    std::ranges::generate(shape, [&] { return network.between(1, 19); });
    const auto operand = [&] {
      Shape own(shape.begin() + (network.chance() ? 0 : network.between(0, std::ssize(shape))),
                shape.end());
      std::ranges::replace_if(
          own, [&](int64_t) { return network.between(0, 3) == 0; }, 1);
      std::string value = network.input(own);
      if (own.size() > 2 && network.chance()) {
        value = network.node("MaxPool", {value}, {{"kernel_shape", Shape(own.size() - 2, 1)}});
      }
      return value;
    };
    const Names operands{operand(), operand()};
    for (const char* op_type : {"Add", "Sub", "Mul", "Div"}) {
      network.output(network.node(op_type, operands));
    }
  };
  check_seeds(100, "elementwise", build, {}, 0);
}

TEST(Activations, MatchTheReference) {
  check_seeds(24, "elementwise", [](Network& network) {
    const std::string value = network.input(network.uniform({network.between(1, 30'000)}, -9, 9));
    network.output(network.node("Relu", {value}));
    network.output(random_activation(network, value));
  });
}

TEST(Activations, StayWithinTheirStatedRelativeError) {
  constexpr int steps = 20'000;
  std::vector<double> points{0, infinity, -infinity};
  for (int step = 0; step <= steps; ++step) {
    const double fraction = static_cast<double>(step) / steps;
    const double magnitude = std::pow(10.0, -30 + 34 * fraction);
    points.insert(points.end(), {magnitude, -magnitude, 20 * fraction - 10});
  }
  Network network;
  const Tensor sample = Tensor::of(DType::float32, {std::ssize(points)}, points);
  const std::string value = network.input(sample);
  network.output(network.node("Sigmoid", {value}));
  network.output(network.node("Tanh", {value}));
  for (const std::string& name : instruction_sets()) {
    const std::vector<Tensor> got = network.run({.instruction_set = name});
    for (int64_t index = 0; index < std::ssize(points); ++index) {
      const auto x = sample.at<double>(index);
      const std::array want{1 / (1 + std::exp(-x)), std::tanh(x)};
      for (const size_t which : {0, 1}) {
        ASSERT_NEAR(got[which].at<double>(index), want[which], 4e-7 * std::abs(want[which]) + 2e-38)
            << "output " << which << " at " << x << " on " << name;
      }
    }
  }
}

}  // namespace
}  // namespace runoff::engine
