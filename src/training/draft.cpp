#include "training/draft.h"

#include <algorithm>

namespace runoff::training {

std::string Draft::fresh(const std::string& hint) {
  std::string name = hint;
  while (!taken_.insert(name).second) {
    name = text("{}_{}", hint, ++counts_[hint] + 1);
  }
  return name;
}

std::string Draft::node(const std::string& op_type, std::vector<std::string> inputs,
                        Attributes attributes, const std::string& hint) {
  std::string name = fresh(hint.empty() ? lower(op_type) : hint);
  model_.graph.nodes.push_back({op_type, std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

std::string Draft::constant(const std::string& hint, const Tensor& values) {
  return model_.graph.weights.emplace(fresh(hint), StoredTensor::of(values)).first->first;
}

std::string Draft::floats(const std::string& hint, const Shape& shape,
                          const std::vector<double>& values) {
  return constant(hint, Tensor::of(DType::float32, shape, values));
}

std::string Draft::integers(const Shape& values) {
  return constant("integers", Tensor::of(DType::int64, {std::ssize(values)}, values));
}

std::string Draft::cast(const std::string& value, DType dtype) {
  return node("Cast", {value}, {{"to", static_cast<int64_t>(dtype)}});
}

std::string Draft::parameter(const std::string& hint, const Shape& shape, double bound,
                             double centre) {
  constexpr int64_t most_elements = 400'000'000;
  if (element_count(shape) > most_elements) {
    throw InputError("a layer would have {} weights, and the limit is {}; make it smaller",
                     element_count(shape), most_elements);
  }
  Tensor values(DType::float32, shape);
  std::generate_n(values.data<float>(), values.size(),
                  [&] { return static_cast<float>(centre + random_.uniform(-bound, bound)); });
  return parameters.emplace_back(constant(hint, values));
}

std::string Draft::statistic(const std::string& hint, int64_t channels, double value) {
  return statistics.emplace_back(floats(hint, {channels}, std::vector(channels, value)));
}

std::set<std::string> names_in(const Graph& graph) {
  std::set<std::string> names;
  for_each_graph(graph, [&](const Graph& each) {
    for (const ValueInfo& input : each.inputs) {
      names.insert(input.name);
    }
    for (const auto& [name, stored] : each.weights) {
      names.insert(name);
    }
    for (const Node& node : each.nodes) {
      names.insert(node.name);
      names.insert(node.outputs.begin(), node.outputs.end());
    }
  });
  return names;
}

ValueInfo batched_value(const std::string& name, DType dtype, const Shape& example) {
  std::vector<Dimension> dimensions{{-1, "batch"}};
  for (const int64_t size : example) {
    dimensions.push_back({size});
  }
  return {.name = name, .dtype = dtype, .dimensions = std::move(dimensions)};
}

}  // namespace runoff::training
