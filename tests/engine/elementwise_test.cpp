// Arithmetic and activations.
#include "engine/properties.h"

namespace runoff::engine {
namespace {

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
