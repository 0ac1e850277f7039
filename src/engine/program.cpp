#include "engine/program.h"

#include <algorithm>
#include <unordered_map>

#include "engine/operator.h"

namespace runoff::engine {
namespace {

class Lowering {
 public:
  explicit Lowering(const Model& model) {
    program_.opset = model.opset();
    for (const auto& [name, stored] : model.graph.weights) {
      define(name, {.type = stored.type, .constant = std::make_shared<StoredTensor>(stored)});
    }
    for (const ValueInfo& input : model.graph.inputs) {
      require_plain(input, "input");
      program_.inputs.push_back(define(input.name, {}));
    }
    for (const Node& node : model.graph.nodes) {
      blaming(node, [&] { add_operation(node); });
    }
    for (const ValueInfo& output : model.graph.outputs) {
      require_plain(output, "output");
      program_.outputs.push_back(find(output.name));
    }
  }

  Program take() { return std::move(program_); }

 private:
  static void require_plain(const ValueInfo& info, std::string_view role) {
    if (!info.is_plain_tensor()) {
      throw UnsupportedError("{} \"{}\" is a {}, which native does not support", role, info.name,
                             info.describe());
    }
  }

  ValueId define(const std::string& name, Value value) {
    const ValueId id = program_.add(std::move(value));
    if (!name.empty() && !ids_.emplace(name, id).second) {
      throw InputError("value \"{}\" is defined twice", name);
    }
    return id;
  }

  ValueId find(const std::string& name) const {
    const auto found = ids_.find(name);
    if (found == ids_.end()) {
      throw InputError("value \"{}\" is used, but nothing before defines it", name);
    }
    const Value& value = program_.values[found->second];
    if (value.constant && dtype_size(value.type.dtype) == 0) {
      throw UnsupportedError("weight \"{}\" has type {}", name, dtype_name(value.type.dtype));
    }
    return found->second;
  }

  void add_operation(const Node& node) {
    Operation operation{.definition = find_operator(node), .node = &node};
    if (operation.definition == nullptr) {
      throw UnsupportedError("the operator is not implemented");
    }
    check_signature(*operation.definition, node, program_.opset);
    for (const std::string& name : node.inputs) {
      operation.inputs.push_back(name.empty() ? no_value : find(name));
    }
    size_t wanted = node.outputs.size();
    while (wanted > 1 && node.outputs[wanted - 1].empty()) {
      --wanted;
    }
    for (size_t slot = 0; slot < wanted; ++slot) {
      operation.outputs.push_back(define(node.outputs[slot], {}));
    }
    program_.operations.push_back(std::move(operation));
  }

  Program program_;
  std::unordered_map<std::string_view, ValueId> ids_;
};

}  // namespace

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

bool Operation::is(std::string_view op_type) const {
  return definition != nullptr && definition->name == op_type;
}

Value Value::of(const Tensor& tensor) {
  return {.type = tensor.type(),
          .constant = std::make_shared<StoredTensor>(StoredTensor::of(tensor))};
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

Program lower(const Model& model) {
  return Lowering(model).take();
}

}  // namespace runoff::engine
