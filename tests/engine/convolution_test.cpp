// Direct and depthwise convolutions, matrix products, and what all methods have in common.
#include "engine/cpu/convolution.h"

#include "engine/properties.h"
#include "engine/thread_pool.h"
#include "engine/weight_cache.h"

namespace runoff::engine {
namespace {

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

TEST(DotsConvolution, MatchesTheReference) {
  check_seeds(60, "dots", [](Network& network) {
    RandomWindow window(network, false);
    while (element_count(window.kernel) == 1) {
      window = RandomWindow(network, false);
    }
    window.image.back() += network.between(0, 30);
    const int64_t channels = 16 * network.between(1, 3);
    const int64_t filters = network.between(1, 2);
    // The input is some channels of a wider image, and so may the output be.
    const std::string wide = network.node(
        "MaxPool", {network.input(joined({network.between(1, 2), channels + 3}, window.image))},
        {{"kernel_shape", Shape(window.image.size(), 1)}});
    const std::string weights = scaled_weight(network, joined({filters, channels}, window.kernel),
                                              channels * element_count(window.kernel));
    const Names operands{network.split(wide, {3, channels})[1], weights, network.weight({filters})};
    std::string result = network.node("Conv", operands, window.attributes());
    result = random_activation(network, network.batch_normalization(result, filters));
    if (network.chance()) {
      result = network.node("Tanh", {network.node("Concat", {result, result}, {{"axis", 1}})});
    }
    network.output(result);
  });
}

TEST(DepthwiseConvolution, MatchesTheReference) {
  check_seeds(60, "depthwise",
              [](Network& network) { add_convolution(network, network.between(2, 90), 1, 1); });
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

}  // namespace
}  // namespace runoff::engine
