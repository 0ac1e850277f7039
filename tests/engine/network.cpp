#include "engine/network.h"

#include <algorithm>

namespace runoff::engine {

Network::Network(uint64_t seed, int64_t opset) : random_(seed) {
  model.opsets[""] = opset;
}

std::string Network::fresh_name() {
  return text("v{}", names_++);
}

Tensor Network::uniform(const Shape& shape, double low, double high) {
  Tensor tensor(DType::float32, shape);
  std::generate_n(tensor.data<float>(), tensor.size(),
                  [&] { return static_cast<float>(random_.uniform(low, high)); });
  return tensor;
}

std::string Network::input(const Tensor& sample) {
  samples.push_back(sample);
  model.graph.inputs.push_back({.name = fresh_name(), .dtype = sample.dtype()});
  return model.graph.inputs.back().name;
}

std::string Network::constant(const Tensor& values) {
  return model.graph.weights.emplace(fresh_name(), StoredTensor::of(values)).first->first;
}

std::string Network::integers(const Shape& values) {
  return constant(Tensor::of(DType::int64, {std::ssize(values)}, values));
}

std::string Network::node(const std::string& op_type, const Names& inputs, Attributes attributes) {
  model.graph.nodes.push_back({op_type, inputs, {fresh_name()}, std::move(attributes)});
  return model.graph.nodes.back().outputs[0];
}

std::string Network::conv(const std::string& image, int64_t channels, int64_t filters,
                          int64_t kernel) {
  return node("Conv", {image, weight({filters, channels, kernel, kernel}), weight({filters})},
              {{"pads", Shape(4, kernel / 2)}});
}

std::string Network::batch_normalization(const std::string& image, int64_t channels) {
  return node("BatchNormalization", {image, weight({channels}), weight({channels}),
                                     weight({channels}), constant(uniform({channels}, 0.5, 2))});
}

std::string Network::silu(const std::string& value) {
  return node("Mul", {value, node("Sigmoid", {value})});
}

Names Network::split(const std::string& whole, const Shape& sizes, int64_t axis) {
  node("Split", {whole, integers(sizes)}, {{"axis", axis}});
  Names& parts = model.graph.nodes.back().outputs;
  while (parts.size() < sizes.size()) {
    parts.push_back(fresh_name());
  }
  return parts;
}

void Network::output(const std::string& name) {
  model.graph.outputs.push_back({.name = name});
}

std::unique_ptr<Engine> Network::load(const Options& options) const {
  return std::make_unique<Engine>(model, options);
}

std::vector<Tensor> Network::run(const Options& options) const {
  const auto engine = load(options);
  // The second run finds the arena as the first left it.
  if (!options.reference_only) {
    engine->run(samples);
  }
  std::vector<Tensor> outputs = engine->run(samples);
  for (Tensor& output : outputs) {
    output = output.clone();
  }
  return outputs;
}

Names Network::methods(const Options& options) const {
  Names methods;
  for (const StepProfile& step : load(options)->profile(samples)) {
    methods.push_back(step.method);
  }
  return methods;
}

testing::AssertionResult Network::matches_reference(Options options, double tolerance) const {
  const std::vector<Tensor> want = run({.reference_only = true});
  for (const std::string& name : instruction_sets()) {
    options.instruction_set = name;
    const std::vector<Tensor> got = run(options);
    for (size_t index = 0; index < want.size(); ++index) {
      if (auto result = is_close(got.at(index), want[index], tolerance); !result) {
        return result << ", in output " << index << " on " << name;
      }
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_close(const Tensor& got, const Tensor& want, double tolerance) {
  if (got.type() != want.type()) {
    return testing::AssertionFailure()
           << got.type().describe() << " is not " << want.type().describe();
  }
  const std::vector<double> actual = got.to_vector<double>();
  const std::vector<double> expected = want.to_vector<double>();
  double scale = 1;
  for (const double value : expected) {
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  }
  for (size_t index = 0; index < expected.size(); ++index) {
    const bool same = actual[index] == expected[index] ||
                      (std::isnan(actual[index]) && std::isnan(expected[index])) ||
                      std::abs(actual[index] - expected[index]) <= tolerance * scale;
    if (!same) {
      return testing::AssertionFailure() << "element " << index << " of " << want.type().describe()
                                         << " is " << actual[index] << ", not " << expected[index];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace runoff::engine
