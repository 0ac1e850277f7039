#include "engine/operator.h"

#include <algorithm>

namespace runoff::engine {

const Value& Call::input(size_t slot) const {
  if (!has(slot)) {
    throw InputError("input {} is missing", slot);
  }
  return program_.values[operation_.inputs[slot]];
}

int64_t Call::integer(std::string_view attribute, int64_t fallback) const {
  return node().get<int64_t>(attribute, fallback);
}

int64_t Call::count(std::string_view attribute, std::optional<int64_t> fallback) const {
  constexpr int64_t most = int64_t{1} << 30;
  const int64_t value =
      fallback ? integer(attribute, *fallback) : node().require<int64_t>(attribute);
  if (value < 1 || value > most) {
    throw InputError("{} is {}, which is not from 1 to 2^30", attribute, value);
  }
  return value;
}

double Call::real(std::string_view attribute, float fallback) const {
  return node().get(attribute, fallback);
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
    throw UnsupportedError(
        "input {} decides a shape, and takes too much memory to compute beforehand", slot);
  }
  return input(slot).load();
}

Tensor Call::known_number(size_t slot) const {
  if (element_count(shape(slot)) != 1) {
    throw InputError("input {} must be one number, not {}", slot, type(slot).describe());
  }
  return known(slot);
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

void Call::require_rank(size_t slot, size_t rank) const {
  if (shape(slot).size() != rank) {
    throw InputError("input {} must have rank {}, and has shape {}", slot, rank,
                     shape_text(shape(slot)));
  }
}

void Call::require_shape(size_t slot, const Shape& shape) const {
  if (type(slot).shape != shape) {
    throw InputError("input {} must have shape {}, not {}", slot, shape_text(shape),
                     shape_text(type(slot).shape));
  }
}

void check_output_count(size_t given, const Operation& operation) {
  if (given < operation.outputs.size()) {
    throw UnsupportedError("it is implemented with {}, not {}",
                           counted(static_cast<int64_t>(given), "output"),
                           operation.outputs.size());
  }
}

void check_signature(const Operator& definition, const Node& node, int64_t opset) {
  if (opset < definition.first_opset || opset > newest_opset) {
    throw UnsupportedError("opsets {} to {} are implemented, and the model has opset {}",
                           definition.first_opset, newest_opset, opset);
  }
  if (node.inputs.size() > definition.max_inputs) {
    throw InputError("it cannot take {}", counted(std::ssize(node.inputs), "input"));
  }
  if (node.outputs.empty()) {
    throw InputError("it has no output");
  }
}

}  // namespace runoff::engine
