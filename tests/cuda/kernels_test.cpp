// Each kernel of inference against the CPU's reference kernel, on random shapes.
#include <gmock/gmock.h>

#include <set>

#include "cuda/gpus.h"
#include "engine/cuda/kernels/walk.h"

namespace runoff::engine {
namespace {

using Methods = std::set<std::string>;

// Returns the methods that were used. None may be the host's, and no capture may fail.
Methods check_on_gpu(int seeds, const std::function<void(Network&)>& build,
                     const cuda::Settings& settings = {}, double tolerance = 1e-5) {
  const Options gpu = on_gpu(settings);
  Methods used;
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    Network network(seed);
    build(network);
    if (Tensor& sample = network.samples[0]; seed % 4 == 3 && sample.dtype() == DType::float32) {
      sample.data<float>()[network.between(0, sample.size() - 1)] =
          network.chance() ? not_a_number : infinity;
    }
    EXPECT_TRUE(matches_on(network, gpu, tolerance)) << "seed " << seed;
    for (const std::string& method : network.methods(gpu)) {
      EXPECT_FALSE(method.starts_with("cpu")) << "seed " << seed;
      used.insert(method);
    }
  }
  EXPECT_THAT(gpu.device->warnings(), testing::IsEmpty());
  return used;
}

Shape any_shape(Network& network, int64_t rank, int64_t largest = 7) {
  Shape shape(rank);
  std::ranges::generate(shape, [&] { return network.between(1, largest); });
  return shape;
}

template <class Item>
Item one_of(Network& network, std::initializer_list<Item> items) {
  return items.begin()[network.between(0, std::ssize(items) - 1)];
}

void build_convolution(Network& network) {
  const RandomWindow window(network, false);
  const int64_t groups = one_of<int64_t>(network, {1, 1, 2, 5});
  const int64_t channels = network.between(1, groups == 1 ? 24 : 6);
  const int64_t filters = groups * network.between(1, groups == 1 ? 70 : 7);
  Attributes attributes = window.attributes();
  attributes["group"] = groups;
  const std::string image =
      network.input(joined({network.between(1, 2), groups * channels}, window.image));
  const std::string weights = scaled_weight(network, joined({filters, channels}, window.kernel),
                                            channels * element_count(window.kernel));
  add_epilogue(network,
               network.node("Conv", {image, weights, network.weight({filters})}, attributes));
}

void build_dense_layer(Network& network) {
  const int64_t rows = network.between(1, 80);
  const int64_t depth = network.between(1, 200);
  const int64_t columns = network.between(1, 80);
  const bool is_turned = network.chance();
  const std::string input = network.input(Shape{rows, depth});
  const std::string weights =
      scaled_weight(network, is_turned ? Shape{columns, depth} : Shape{depth, columns}, depth);
  add_epilogue(
      network,
      network.node("Gemm", {input, weights, network.weight({network.chance() ? columns : 1})},
                   {{"transB", int64_t{is_turned ? 1 : 0}}, {"alpha", 0.5F}, {"beta", 2.0F}}));
}

TEST(GpuKernels, DivideByMultiplying) {
  Random random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const auto size = static_cast<uint32_t>(random.between(1, INT32_MAX >> (trial % 31)));
    const auto whole =
        static_cast<uint32_t>(trial % 7 == 0 ? INT32_MAX : random.between(0, INT32_MAX));
    uint32_t quotient = whole;
    ASSERT_EQ(cuda::Divisor::of(size).take(quotient), whole % size);
    ASSERT_EQ(quotient, whole / size);
  }
}

TEST(GpuKernels, Convolve) {
  EXPECT_THAT(check_on_gpu(60, build_convolution),
              testing::IsSupersetOf({"tiles", "split tiles", "thin"}));
}

TEST(GpuKernels, ConvolveTransposed) {
  check_on_gpu(40, [](Network& network) {
    RandomWindow window(network, true);
    const int64_t groups = network.between(1, 2);
    const int64_t channels = groups * network.between(1, 20);
    Attributes attributes = window.attributes();
    attributes["group"] = groups;
    for (int64_t& size : window.image) {
      size = std::clamp<int64_t>(size, 5, 7);
    }
    const std::string image =
        network.input(joined({network.between(1, 2), channels}, window.image));
    const std::string weights =
        scaled_weight(network, joined({channels, network.between(1, 9)}, window.kernel), channels);
    add_epilogue(network, network.node("ConvTranspose", {image, weights}, attributes));
  });
}

TEST(GpuKernels, MultiplyByWeights) {
  EXPECT_THAT(check_on_gpu(40, build_dense_layer), testing::IsSupersetOf({"tiles", "split tiles"}));
  const auto large = [](Network& network) {
    const int64_t rows = (is_real_gpu() ? 20'000 : 230) + network.between(0, 20);
    const std::string input = network.input(Shape{rows, 37});
    add_epilogue(network, network.node("MatMul", {input, scaled_weight(network, {37, 250}, 37)}));
  };
  EXPECT_THAT(check_on_gpu(4, large), testing::Contains("large tiles"));
}

TEST(GpuKernels, MultiplyThroughTranspositionsAndBroadcasts) {
  check_on_gpu(40, [](Network& network) {
    const Shape sizes = any_shape(network, 3, network.chance() ? 6 : 70);
    const int64_t heads = network.between(1, 3);
    const auto turned = [&](const Shape& shape, const Shape& order) {
      return network.node("Transpose", {network.input(shape)}, {{"perm", order}});
    };
    const std::string left = turned({2, sizes[0], heads, sizes[1]}, {0, 2, 1, 3});
    const std::string right = network.chance()
                                  ? turned({2, sizes[2], heads, sizes[1]}, {0, 2, 3, 1})
                                  : network.input(Shape{heads, sizes[1], sizes[2]});
    network.output(network.node("Transpose", {network.node("MatMul", {left, right})},
                                {{"perm", Shape{0, 2, 1, 3}}}));
  });
}

TEST(GpuKernels, RoundToElevenBitsOnTheTensorCoresAndOnlyThere) {
  for (const cuda::Precision precision : {cuda::Precision::tf32, cuda::Precision::fp16}) {
    try {
      check_on_gpu(12, build_convolution, {.precision = precision}, 3e-3);
      check_on_gpu(12, build_dense_layer, {.precision = precision}, 3e-3);
    } catch (const UnavailableError&) {
      ASSERT_TRUE(is_real_gpu() && precision == cuda::Precision::tf32);
      continue;
    }
    Network network;
    const std::string input = network.input(Shape{40, 64});
    network.output(network.node("MatMul", {input, network.weight({64, 40})}));
    EXPECT_FALSE(matches_on(network, on_gpu({.precision = precision})));
  }
}

TEST(GpuKernels, MapFloats) {
  check_on_gpu(150, [](Network& network) {
    const Shape shape = any_shape(network, network.between(1, 5));
    Shape other = shape;
    std::ranges::replace_if(
        other, [&](int64_t) { return network.chance(); }, 1);
    std::string value = network.input(shape);
    const std::string operand = network.input(network.uniform(other, 0.5, 2));
    value = network.node(one_of(network, {"Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu"}),
                         {value, operand});
    network.output(network.node(
        one_of(network, {"Abs", "Neg", "Sign", "Exp", "Erf", "Floor", "Ceil", "Sin", "Cos", "Relu",
                         "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "LeakyRelu"}),
        {value}));
    network.output(network.node(one_of(network, {"Sqrt", "Log", "Reciprocal"}), {operand}));
    network.output(network.node("Pow", {operand, value}));
    network.output(network.silu(value));
    const std::string test =
        network.node(one_of(network, {"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"}),
                     {value, operand});
    const std::string truth =
        network.node(one_of(network, {"And", "Or", "Xor"}), {test, network.node("IsNaN", {value})});
    network.output(network.node("Where", {network.node("Not", {truth}), operand, value}));
  });
}

TEST(GpuKernels, MapIntegersExactly) {
  check_on_gpu(30, [](Network& network) {
    const DType dtype = one_of(network, {DType::int64, DType::int32, DType::uint8});
    const auto numbers = [&] {
      return network.input(network.uniform({3, 5}, 0, 4e18).cast(DType::int64).cast(dtype));
    };
    const std::string first = numbers();
    const std::string value =
        network.node(one_of(network, {"Add", "Sub", "Mul", "Max", "Min"}), {first, numbers()});
    for (const DType to : {DType::int32, DType::uint8, DType::boolean, DType::float32}) {
      network.output(network.node("Cast", {value}, {{"to", static_cast<int64_t>(to)}}));
    }
    network.output(network.node("Less", {first, value}));
  });
}

TEST(GpuKernels, MoveElementsOfAnySize) {
  check_on_gpu(60, [](Network& network) {
    const DType dtype =
        one_of(network, {DType::float32, DType::float32, DType::int64, DType::int16, DType::uint8});
    const Shape shape = any_shape(network, 4);
    const std::string value = network.input(network.uniform(shape, 0, 200).cast(dtype));
    const int64_t axis = network.between(0, 3);
    network.output(network.node("Transpose", {value}, {{"perm", Shape{2, 0, 3, 1}}}));
    network.output(network.node("Expand", {value, network.integers({3, 1, 1, 1, 1})}));
    network.output(network.node("Slice", {value, network.integers({-1}), network.integers({-9}),
                                          network.integers({axis}), network.integers({-2})}));
    const std::string twice = network.node("Concat", {value, value}, {{"axis", axis}});
    for (const std::string& part : network.split(twice, {1, 2 * shape[axis] - 1}, axis)) {
      network.output(part);
    }
    const Tensor places = Tensor::of(network.chance() ? DType::int64 : DType::int32, {2, 2},
                                     Shape{0, -1, shape[axis] / 2, 0});
    network.output(network.node("Gather", {value, network.input(places)}, {{"axis", axis}}));
    network.output(network.node(
        "GatherND", {value, network.input(Tensor::of(DType::int64, {2, 2}, Shape{0, -1, -1, 0}))}));
    if (dtype == DType::float32) {
      network.output(network.node(
          "Pad", {value, network.integers({0, 1, -1, 2, 1, 0, 3, -1}), network.weight({})}));
    }
  });
}

TEST(GpuKernels, TotalLines) {
  check_on_gpu(
      80,
      [](Network& network) {
        Shape shape = any_shape(network, 3);
        shape[network.between(0, 2)] = network.between(2, 1500);
        const int64_t axis = network.between(0, 2);
        const std::string value = network.input(network.uniform(shape, 2, 9));
        const Shape axes = network.chance() ? Shape{axis} : Shape{axis, (axis + 1) % 3};
        network.output(
            network.node(one_of(network, {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"}),
                         {value, network.integers(axes)}));
        network.output(
            network.node(one_of(network, {"GlobalAveragePool", "GlobalMaxPool"}), {value}));
        network.output(
            network.node(one_of(network, {"Softmax", "LogSoftmax"}), {value}, {{"axis", axis}}));
        network.output(network.node(
            "LayerNormalization", {value, network.weight({shape[2]}), network.weight({shape[2]})}));
      },
      {}, 1e-4);
}

TEST(GpuKernels, PoolAndResize) {
  check_on_gpu(80, [](Network& network) {
    const RandomWindow window(network, true);
    const std::string image = network.input(joined(any_shape(network, 2, 3), window.image));
    Attributes attributes = window.attributes();
    attributes["ceil_mode"] = network.between(0, 1);
    network.output(network.node("MaxPool", {image}, attributes));
    attributes["count_include_pad"] = network.between(0, 1);
    network.output(network.node("AveragePool", {image}, attributes));
    std::vector<float> scales{1, 1};
    scales.resize(2 + window.image.size(), one_of(network, {2.0F, 1.5F, 3.0F}));
    const Tensor factors = Tensor::of(DType::float32, {std::ssize(scales)}, scales);
    network.output(network.node("Resize", {image, "", network.constant(factors)},
                                {{"mode", std::string(network.chance() ? "nearest" : "linear")}}));
  });
}

}  // namespace
}  // namespace runoff::engine
