// The fast kernels between the convolutions, against the reference kernels.
#include <gmock/gmock.h>

#include <cmath>

#include "engine/network.h"

namespace runoff::engine {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

// `build` makes a network from each seed, which must run on `method` and on no reference kernel.
void check(int seeds, const std::string& method, const std::function<void(Network&)>& build) {
  for (int seed = 0; seed < seeds; ++seed) {
    Network network(seed);
    build(network);
    ASSERT_THAT(network.methods(), testing::Contains(method)) << "seed " << seed;
    ASSERT_THAT(network.methods(), testing::Not(testing::Contains("reference"))) << "seed " << seed;
    ASSERT_TRUE(network.matches_reference({.threads = 1 + seed % 3})) << "seed " << seed;
  }
}

// Now and then it has sides longer than a vector, and than a part of a copy.
Shape random_shape(Network& network) {
  Shape shape{network.between(1, 2), network.between(1, 5), network.between(1, 5),
              network.between(1, 5)};
  shape[1] *= network.chance() ? network.between(1, 15) : 1;
  shape[network.between(2, 3)] *= network.chance() ? network.between(1, 15) : 1;
  return shape;
}

// An input in the standard layout, or channels-last, or nested in a wider image.
std::string random_image(Network& network, const Shape& shape) {
  if (network.between(0, 2) == 0) {
    return network.input(shape);
  }
  const int64_t spare = network.chance() ? 0 : network.between(1, 9);
  Shape wider = shape;
  wider[1] += spare;
  Tensor sample = network.uniform(wider);
  if (network.between(0, 3) == 0) {
    const std::array odd{NAN, HUGE_VALF, -HUGE_VALF};
    sample.data<float>()[network.between(0, sample.size() - 1)] = odd[network.between(0, 2)];
  }
  const std::string image =
      network.node("MaxPool", {network.input(sample)}, {{"kernel_shape", Shape{1, 1}}});
  return network.node("Slice", {image, network.integers({spare}), network.integers({wider[1]}),
                                network.integers({1})});
}

// Makes an image an output, by itself or as some channels of a wider one.
void output_image(Network& network, const std::string& image) {
  network.output(network.chance() ? image : network.node("Concat", {image, image}, {{"axis", 1}}));
}

TEST(Copies, TransposeMatchesTheReference) {
  check(60, "copy", [](Network& network) {
    Shape order{0, 1, 2, 3};
    for (int64_t count = network.between(1, 23); count > 0; --count) {
      std::ranges::next_permutation(order);
    }
    // Moving only axes of size 1 takes no copy.
    Shape shape = random_shape(network);
    std::ranges::replace(shape, 1, 2);
    network.output(network.node("Transpose", {random_image(network, shape)}, {{"perm", order}}));
  });
}

TEST(Copies, SliceAndExpandMatchTheReference) {
  check(60, "copy", [](Network& network) {
    const Shape shape = random_shape(network);
    Shape starts;
    Shape ends;
    Shape steps;
    for (const int64_t size : shape) {
      starts.push_back(network.chance() ? 0 : network.between(0, size - 1));
      steps.push_back(std::array{1, 1, 1, 2, -1}[network.between(0, 4)]);
      ends.push_back(steps.back() < 0 ? -size - 1 : size);
    }
    output_image(network,
                 network.node("Slice", {random_image(network, shape), network.integers(starts),
                                        network.integers(ends), "", network.integers(steps)}));
    Shape narrow = shape;
    narrow[network.between(0, 3)] = 1;
    Shape wide = shape;
    wide.insert(wide.begin(), network.between(0, 1), 2);
    network.output(network.node("Expand", {random_image(network, narrow), network.integers(wide)}));
  });
}

TEST(Copies, ConcatAndSplitMatchTheReferenceOnAnyAxis) {
  check(60, "copy", [](Network& network) {
    Shape shape = random_shape(network);
    const int64_t axis = network.chance() ? 1 : network.between(0, 3);
    Names parts{network.input(shape)};
    Shape sizes{shape[axis]};
    for (int64_t count = network.between(1, 3); count > 0; --count) {
      sizes.insert(sizes.begin(), shape[axis] = network.between(1, 20));
      parts.push_back(random_image(network, shape));
    }
    const std::string whole = network.node("Concat", parts, {{"axis", axis - 4}});
    for (const std::string& part : network.split(whole, sizes, axis)) {
      output_image(network, part);
    }
  });
}

TEST(Copies, PadMatchesTheReference) {
  check(60, "copy", [](Network& network) {
    const std::string mode = Names{"constant", "edge", "reflect", "wrap"}[network.between(0, 3)];
    Shape shape = random_shape(network);
    ++shape[3];
    Shape pads(8);
    for (size_t index = 0; index < pads.size(); ++index) {
      pads[index] = network.between(index == 7 ? 1 : 0, std::min<int64_t>(shape[index % 4] - 1, 3));
    }
    const Names inputs{random_image(network, shape), network.integers(pads), network.weight({})};
    output_image(network, network.node("Pad", inputs, {{"mode", mode}}));
  });
}

TEST(Resize, MatchesTheReference) {
  check(60, "resize", [](Network& network) {
    const Shape shape = random_shape(network);
    const Shape sizes{shape[0], shape[1], network.between(1, 11), shape[3] + network.between(1, 9)};
    const Names coordinates{"half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"};
    const Names inputs{random_image(network, shape), "", "", network.integers(sizes)};
    output_image(
        network,
        network.node("Resize", inputs,
                     {{"mode", network.chance() ? "nearest" : "linear"},
                      {"coordinate_transformation_mode", coordinates[network.between(0, 3)]}}));
  });
}

TEST(Softmax, MatchesTheReference) {
  check(60, "softmax", [](Network& network) {
    const std::string image = random_image(network, random_shape(network));
    const std::string spread =
        network.node("Mul", {image, network.constant(network.uniform({}, 1, 80))});
    network.output(network.node("Softmax", {spread}, {{"axis", network.between(0, 3)}}));
  });
}

TEST(Elementwise, MatchesTheReferenceOnNestedImages) {
  check(80, "elementwise", [](Network& network) {
    const Shape shape = random_shape(network);
    Shape other = shape;
    for (int64_t& size : other) {
      size = network.chance() ? size : 1;
    }
    const Names binary{"Add", "Sub", "Mul", "Max", "Min", "PRelu"};
    const Names unary{"HardSwish", "HardSigmoid", "LeakyRelu", "Sigmoid"};
    const Names inputs{random_image(network, shape), random_image(network, other)};
    output_image(network, network.node(binary[network.between(0, 5)], inputs));
    output_image(network, network.node(unary[network.between(0, 3)], {inputs[0]}));
  });
}

TEST(GlobalPooling, MatchesTheReference) {
  check(20, "pooling", [](Network& network) {
    const std::string image = random_image(network, random_shape(network));
    network.output(network.node("GlobalMaxPool", {image}));
    network.output(network.node("GlobalAveragePool", {image}));
    network.output(network.node("ReduceMax", {image, network.integers({2, 3})}, {{"keepdims", 0}}));
  });
}

TEST(PlanarConvolution, MatchesTheReference) {
  check(20, "planar", [](Network& network) {
    const int64_t channels = network.between(2, 17);
    const std::string image =
        network.input({network.between(1, 2), channels, 4, network.between(1, 700)});
    const std::string sum = network.batch_normalization(network.conv(image, channels, 1, 1), 1);
    network.output(network.chance() ? sum : network.silu(sum));
  });
}

TEST(TransposedConvolution, MatchesTheReference) {
  check(80, "transposed", [](Network& network) {
    const int64_t groups = network.chance() ? 1 : network.between(2, 18);
    const int64_t channels = network.between(1, groups == 1 ? 20 : 2);
    const int64_t filters = network.between(1, groups == 1 ? 20 : 2);
    Shape input{network.between(1, 2), groups * channels};
    Shape weights{groups * channels, filters};
    Shape strides;
    Shape extra;
    Shape pads(4);
    for (const size_t axis : {0, 1}) {
      strides.push_back(network.between(1, 3));
      weights.push_back(strides[axis] + network.between(0, 3));
      extra.push_back(network.between(0, strides[axis] - 1));
      input.push_back(network.between(1, 6));
      const int64_t reach = (input.back() - 1) * strides[axis] + weights.back();
      pads[axis] = network.between(0, (reach - 1) / 2);
      pads[axis + 2] = network.between(0, (reach - 1) / 2);
    }
    const Names inputs{random_image(network, input), network.weight(weights),
                       network.chance() ? network.weight({groups * filters}) : ""};
    const std::string result = network.node(
        "ConvTranspose", inputs,
        {{"group", groups}, {"strides", strides}, {"pads", pads}, {"output_padding", extra}});
    const std::string normal = network.batch_normalization(result, groups * filters);
    output_image(network, network.chance() ? normal : network.node("LeakyRelu", {normal}));
  });
}

TEST(Silu, StaysWithinItsStatedRelativeError) {
  constexpr int steps = 20'000;
  std::vector<double> points{0, endless};
  for (int step = 0; step <= steps; ++step) {
    const double fraction = static_cast<double>(step) / steps;
    const double magnitude = std::pow(10.0, -30 + 60 * fraction);
    points.insert(points.end(), {magnitude, -magnitude, 20 * fraction - 10, -100 * fraction});
  }
  Network network;
  const Tensor sample = Tensor::of(DType::float32, {std::ssize(points)}, points);
  network.output(network.silu(network.input(sample)));
  for (const std::string& name : instruction_sets()) {
    const Tensor got = network.run({.instruction_set = name})[0];
    ASSERT_EQ(got.at<double>(1), endless);
    for (int64_t index = 2; index < std::ssize(points); ++index) {
      const auto x = sample.at<double>(index);
      const double want = x / (1 + std::exp(-x));
      ASSERT_NEAR(got.at<double>(index), want, (x < -4 ? 5e-6 : 5e-7) * std::abs(want) + 4e-37)
          << "at " << x << " on " << name;
    }
  }
}

}  // namespace
}  // namespace runoff::engine
