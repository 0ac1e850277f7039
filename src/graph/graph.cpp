#include "graph/graph.h"

namespace runoff {

ValueInfo ValueInfo::of(std::string name, const TensorType& type) {
  std::vector<Dimension> dimensions;
  for (const int64_t size : type.shape) {
    dimensions.push_back({.size = size});
  }
  return {.name = std::move(name), .dtype = type.dtype, .dimensions = std::move(dimensions)};
}

bool ValueInfo::is_plain_tensor() const {
  return kind == "tensor" && (dtype == DType::undefined || is_plain(dtype));
}

std::string ValueInfo::describe() const {
  if (kind != "tensor") {
    return kind;
  }
  if (!dimensions) {
    return dtype_name(dtype) + " of unknown rank";
  }
  std::vector<std::string> sizes;
  for (const Dimension& dimension : *dimensions) {
    const std::string unknown = dimension.name.empty() ? "?" : dimension.name;
    sizes.push_back(dimension.known() ? std::to_string(dimension.size) : unknown);
  }
  return text("{} [{}]", dtype_name(dtype), join(sizes, ", "));
}

StoredTensor StoredTensor::of(const Tensor& tensor) {
  return {.type = tensor.type(), .load = [tensor] { return tensor; }, .raw = tensor.bytes()};
}

std::string Node::qualified_type() const {
  return domain.empty() ? op_type : domain + "." + op_type;
}

std::string Node::describe() const {
  return text("{} \"{}\"", qualified_type(), name.empty() && !outputs.empty() ? outputs[0] : name);
}

std::optional<StoredTensor> constant_value(const Node& node) {
  if (node.qualified_type() != "Constant" || node.outputs.size() != 1 ||
      node.attributes.size() != 1) {
    return std::nullopt;
  }
  const Attribute& value = node.attributes.begin()->second;
  if (const auto* tensor = std::get_if<StoredTensor>(&value)) {
    return *tensor;
  }
  if (const auto* one = std::get_if<int64_t>(&value)) {
    return StoredTensor::of(Tensor::of<int64_t>(DType::int64, {}, {*one}));
  }
  if (const auto* one = std::get_if<float>(&value)) {
    return StoredTensor::of(Tensor::of<float>(DType::float32, {}, {*one}));
  }
  if (const auto* many = std::get_if<std::vector<int64_t>>(&value)) {
    return StoredTensor::of(Tensor::of(DType::int64, {std::ssize(*many)}, *many));
  }
  if (const auto* many = std::get_if<std::vector<float>>(&value)) {
    return StoredTensor::of(Tensor::of(DType::float32, {std::ssize(*many)}, *many));
  }
  return std::nullopt;
}

int64_t Model::opset() const {
  const auto found = opsets.find("");
  return found == opsets.end() ? 0 : found->second;
}

void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  visit(graph);
  for (const Node& node : graph.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* nested = std::get_if<std::shared_ptr<const Graph>>(&attribute)) {
        for_each_graph(**nested, visit);
      }
    }
  }
}

void for_each_graph(const Model& model, const std::function<void(const Graph&)>& visit) {
  for_each_graph(model.graph, visit);
  for (const Graph& function : model.functions) {
    for_each_graph(function, visit);
  }
}

}  // namespace runoff
