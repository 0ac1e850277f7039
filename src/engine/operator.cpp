#include "engine/operator.h"

#include <algorithm>

namespace runoff::engine {

const Value& Call::input(size_t slot) const {
  if (!has(slot)) {
    throw InputError("input {} is missing", slot);
  }
  return program_.values[operation_.inputs[slot]];
}

const Operation* Call::producer(size_t slot) const {
  const auto found = std::ranges::find_if(program_.operations, [&](const Operation& other) {
    return std::ranges::count(other.outputs, operation_.input(slot)) > 0;
  });
  return found == program_.operations.end() ? nullptr : &*found;
}

int64_t Call::integer(std::string_view attribute, int64_t fallback) const {
  return node().get<int64_t>(attribute, fallback);
}

size_t Call::choice(std::string_view attribute,
                    std::initializer_list<std::string_view> names) const {
  const auto given = node().get(attribute, std::string(*names.begin()));
  const auto* found = std::ranges::find(names, given);
  if (found == names.end()) {
    throw UnsupportedError("{} \"{}\" is not implemented", attribute, given);
  }
  return found - names.begin();
}

Tensor Call::known(size_t slot) const {
  if (!input(slot).constant) {
    throw UnsupportedError("the output's shape depends on the data in input {}", slot);
  }
  return input(slot).load();
}

std::vector<int64_t> Call::integers(size_t slot) const {
  const Value& value = input(slot);
  const DType held = value.type.dtype;
  if ((held != DType::int64 && held != DType::int32) || value.type.shape.size() > 1) {
    throw InputError("input {} must be a list of integers, not {}", slot, value.type.describe());
  }
  return known(slot).to_vector<int64_t>();
}

std::optional<std::vector<int64_t>> Call::integers(std::string_view attribute, size_t slot,
                                                   int64_t moved_in) const {
  const auto* listed = node().find<std::vector<int64_t>>(attribute);
  if (opset() < moved_in ? has(slot) : listed != nullptr) {
    throw InputError("{} must be an attribute before opset {} and an input from then on", attribute,
                     moved_in);
  }
  if (has(slot)) {
    return integers(slot);
  }
  return listed == nullptr ? std::nullopt : std::optional(*listed);
}

DType Call::common_dtype(size_t first) const {
  for (size_t slot = first + 1; slot < input_count(); ++slot) {
    if (has(slot) && dtype(slot) != dtype(first)) {
      throw InputError("inputs of types {} and {} are mixed", dtype_name(dtype(first)),
                       dtype_name(dtype(slot)));
    }
  }
  return dtype(first);
}

void Call::require_float32() const {
  if (common_dtype() != DType::float32) {
    throw UnsupportedError("only float32 is implemented, not {}", dtype_name(dtype(0)));
  }
}

void check_signature(const Operator& definition, const Node& node, int64_t opset) {
  if (opset < definition.first_opset || opset > newest_opset) {
    throw UnsupportedError("opsets {} to {} are implemented, and the model has opset {}",
                           definition.first_opset, newest_opset, opset);
  }
  if (node.inputs.empty() || node.inputs.size() > definition.max_inputs) {
    throw InputError("it cannot take {}", counted(std::ssize(node.inputs), "input"));
  }
  if (node.outputs.empty()) {
    throw InputError("it has no output");
  }
}

}  // namespace runoff::engine
