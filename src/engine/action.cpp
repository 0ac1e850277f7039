#include "engine/action.h"

namespace runoff::engine {

const Tensor& tensor_in(const Datum& datum) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  if (tensor == nullptr) {
    throw InputError("a tensor is needed, not {}",
                     std::holds_alternative<Sequence>(datum) ? "a sequence" : "a missing value");
  }
  return *tensor;
}

const Tensor& single(const Datum& datum) {
  const Tensor& tensor = tensor_in(datum);
  if (tensor.size() != 1) {
    throw InputError("one value is needed, not {}", tensor.type().describe());
  }
  return tensor;
}

bool Action::has(size_t slot) const {
  return slot < inputs.size() && !std::holds_alternative<std::monostate>(inputs[slot]);
}

const Tensor& Action::tensor(size_t slot) const {
  if (!has(slot)) {
    throw InputError("input {} is missing", slot);
  }
  return tensor_in(inputs[slot]);
}

Sequence& Action::sequence(size_t slot) {
  auto* held = has(slot) ? std::get_if<Sequence>(&inputs[slot]) : nullptr;
  if (held == nullptr) {
    throw InputError("input {} must be a sequence", slot);
  }
  return *held;
}

const Graph& Action::body(std::string_view attribute) const {
  return *node().require<std::shared_ptr<const Graph>>(attribute);
}

Tensor Action::make(const TensorType& type) const {
  limits.check(type);
  return {type.dtype, type.shape};
}

}  // namespace runoff::engine
