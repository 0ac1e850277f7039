#include "engine/properties.h"

#include <gmock/gmock.h>

namespace runoff::engine {
namespace {

using testing::Contains;
using testing::Not;

void plant_special_values(Network& network) {
  Tensor& sample = network.samples[0];
  for (const float value : {infinity, -infinity, not_a_number}) {
    if (network.chance()) {
      sample.data<float>()[network.between(0, sample.size() - 1)] = value;
    }
  }
}

}  // namespace

void check_seeds(int seeds, const std::string& method, const std::function<void(Network&)>& build,
                 Options options, double tolerance) {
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

std::string scaled_weight(Network& network, const Shape& shape, int64_t depth) {
  const double reach = 2 / std::sqrt(static_cast<double>(depth));
  return network.constant(network.uniform(shape, -reach, reach));
}

RandomWindow::RandomWindow(Network& network, bool is_pooling) {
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

Attributes RandomWindow::attributes() const {
  return {{"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}};
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace runoff::engine
