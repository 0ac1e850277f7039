#include "serve/served_model.h"

#include <algorithm>

#include "formats/kserve.h"
#include "workload/shapes.h"

namespace runoff::serve {
namespace {

constexpr size_t longest_name = 60;

void require_one_size_for_a_name(const ValueInfo& input, const Shape& shape,
                                 std::map<std::string, int64_t>& sizes) {
  for (size_t axis = 0; input.dimensions && axis < shape.size(); ++axis) {
    const Dimension& dimension = (*input.dimensions)[axis];
    const int64_t first = sizes.try_emplace(dimension.name, shape[axis]).first->second;
    if (!dimension.name.empty() && first != shape[axis]) {
      throw InputError("dimension \"{}\" is {} elsewhere, so it cannot be {} in input \"{}\"",
                       dimension.name, first, shape[axis], input.name);
    }
  }
}

void require_indices_within(const std::string& name, const Tensor& tensor, int64_t rows) {
  // A copy, since a request's own bytes need not be aligned.
  for (const int64_t index : tensor.clone().to_vector<int64_t>()) {
    if (index < -rows || index >= rows) {
      throw InputError(
          "input \"{}\" holds the index {}, which is out of range for the model's table of {} rows",
          name, index, rows);
    }
  }
}

}  // namespace

TensorSet ServedModel::arrange(const TensorSet& given) const {
  for (const NamedTensor& input : given) {
    if (std::ranges::count(inputs, input.name, &ValueInfo::name) == 0) {
      throw InputError("the model has no input \"{}\"; its inputs are {}",
                       one_line(input.name, longest_name), quoted_names(inputs));
    }
  }
  TensorSet arranged;
  std::map<std::string, int64_t> sizes;
  for (const ValueInfo& input : inputs) {
    const Tensor* tensor = find_tensor(given, input.name);
    if (tensor == nullptr) {
      throw InputError("input \"{}\" ({}) is missing", input.name, input.describe());
    }
    if (tensor->dtype() != input.dtype) {
      throw InputError("input \"{}\" takes {}, not {}", input.name,
                       kserve::datatype_name(input.dtype), kserve::datatype_name(tensor->dtype()));
    }
    if (!fits(input, tensor->shape())) {
      throw InputError("input \"{}\" is {}, so its shape cannot be {}", input.name,
                       input.describe(), shape_text(tensor->shape()));
    }
    require_one_size_for_a_name(input, tensor->shape(), sizes);
    if (const auto limit = index_limits.find(input.name); limit != index_limits.end()) {
      require_indices_within(input.name, *tensor, limit->second);
    }
    arranged.push_back({input.name, *tensor});
  }
  return arranged;
}

void ServedModel::require_output(const std::string& output) const {
  if (std::ranges::count(outputs, output, &ValueInfo::name) == 0) {
    throw InputError("the model has no output \"{}\"; its outputs are {}",
                     one_line(output, longest_name), quoted_names(outputs));
  }
}

}  // namespace runoff::serve
