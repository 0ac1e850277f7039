#include "engine/program.h"

#include <algorithm>

#include "engine/operator.h"

namespace runoff::engine {

bool layouts_agree(const Shape& shape) {
  return shape.size() < 3 || shape[1] == 1 ||
         std::all_of(shape.begin() + 2, shape.end(), [](int64_t size) { return size == 1; });
}

Shape stored_shape(Shape shape, Layout layout) {
  if (layout == Layout::channels_last && shape.size() > 2) {
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  }
  return shape;
}

std::string blame(const Node& node, std::string_view message) {
  constexpr int64_t most_nodes = 4;
  const bool is_full = std::ranges::count(message, '"') >= 2 * most_nodes;
  return is_full ? std::string(message) : text("{}: {}", node.describe(), message);
}

bool Operation::is(std::string_view op_type) const {
  return definition != nullptr && definition->name == op_type;
}

Value Value::of(const StoredTensor& stored) {
  return {.type = stored.type, .constant = std::make_shared<StoredTensor>(stored)};
}

Value Value::of(const Tensor& tensor) {
  return of(StoredTensor::of(tensor));
}

Tensor Value::load() const {
  return constant->load().reshaped(type.shape);
}

Shape Value::strides() const {
  if (layout == Layout::standard || type.shape.size() < 3) {
    return strides_of(type.shape);
  }
  Shape stored = stored_shape(type.shape, layout);
  stored.back() = pixel_stride();
  Shape result = strides_of(stored);
  std::rotate(result.begin() + 1, result.end() - 1, result.end());
  return result;
}

ValueId Program::add(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

std::vector<int64_t> Program::count_uses() const {
  std::vector<int64_t> uses(values.size());
  for (const Operation& operation : operations) {
    for (const ValueId input : operation.inputs) {
      if (input != no_value) {
        ++uses[input];
      }
    }
  }
  for (const ValueId output : outputs) {
    ++uses[output];
  }
  return uses;
}

const Node* Program::make_node(const Node& original, Attributes attributes) {
  made_nodes.push_back(std::make_shared<Node>(Node{.op_type = original.op_type,
                                                   .outputs = {original.outputs.at(0)},
                                                   .attributes = std::move(attributes),
                                                   .name = original.name}));
  return made_nodes.back().get();
}

}  // namespace runoff::engine
