#include "graph/signature.h"

#include <algorithm>
#include <set>

#include "graph/dataflow.h"

namespace runoff {
namespace {

constexpr size_t longest_quoted_name = 60;

using NamedSizes = std::map<std::string_view, int64_t>;

void require_one_size_for_a_name(const ValueInfo& input, const Shape& shape, NamedSizes& sizes) {
  for (size_t axis = 0; input.dimensions && axis < shape.size(); ++axis) {
    const std::string& name = (*input.dimensions)[axis].name;
    const int64_t first =
        name.empty() ? shape[axis] : sizes.try_emplace(name, shape[axis]).first->second;
    if (first != shape[axis]) {
      throw InputError("dimension \"{}\" is {} elsewhere, so it cannot be {} in input \"{}\"", name,
                       first, shape[axis], input.name);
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

bool fits(const ValueInfo& value, const Shape& shape) {
  return !value.dimensions ||
         std::ranges::equal(*value.dimensions, shape, [](const Dimension& dimension, int64_t size) {
           return !dimension.known() || dimension.size == size;
         });
}

std::string quoted_names(const std::vector<ValueInfo>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const ValueInfo& value : values) {
    names.push_back(text("\"{}\"", value.name));
  }
  return names.empty() ? "none" : list_in_words(names);
}

Signature Signature::of(const Graph& graph) {
  Signature signature{.inputs = graph.inputs};
  for (const ValueInfo& input : graph.inputs) {
    if (!input.is_plain_tensor() || input.dtype == DType::undefined) {
      throw InputError(
          "input \"{}\" is {}, and runoff feeds only numeric tensors; export the part "
          "of the model that takes numbers",
          input.name, input.describe());
    }
  }
  std::set<std::string> seen;
  for (const ValueInfo& output : graph.outputs) {
    if (seen.insert(output.name).second && output.is_plain_tensor()) {
      signature.outputs.push_back(output);
    }
  }
  return signature;
}

void Signature::find_index_limits(const Graph& graph) {
  for (const ValueInfo& input : inputs) {
    if (const std::optional<int64_t> rows = trace_input(graph, input.name).index_limit) {
      index_limits[input.name] = *rows;
    }
  }
}

TensorSet Signature::arrange(TensorSet given) const {
  for (auto input = given.begin(); input != given.end(); ++input) {
    if (std::ranges::count(inputs, input->name, &ValueInfo::name) == 0) {
      throw InputError("the model has no input \"{}\"; its inputs are {}",
                       one_line(input->name, longest_quoted_name), quoted_names(inputs));
    }
    if (std::ranges::count(given.begin(), input, input->name, &NamedTensor::name) > 0) {
      throw InputError("input \"{}\" is given twice", input->name);
    }
  }
  NamedSizes sizes;
  auto next = given.begin();
  for (const ValueInfo& input : inputs) {
    const auto found = std::ranges::find(next, given.end(), input.name, &NamedTensor::name);
    if (found == given.end()) {
      throw InputError("input \"{}\" ({}) is missing", input.name, input.describe());
    }
    const Tensor& tensor = found->tensor;
    if (tensor.dtype() != input.dtype) {
      throw InputError("input \"{}\" takes {}, not {}", input.name, type_name(input.dtype),
                       type_name(tensor.dtype()));
    }
    if (!fits(input, tensor.shape())) {
      throw InputError("input \"{}\" is {}, so its shape cannot be {}", input.name,
                       input.describe(), shape_text(tensor.shape()));
    }
    require_one_size_for_a_name(input, tensor.shape(), sizes);
    if (const auto limit = index_limits.find(input.name); limit != index_limits.end()) {
      require_indices_within(input.name, tensor, limit->second);
    }
    if (found != next) {
      std::iter_swap(found, next);
    }
    ++next;
  }
  return given;
}

void Signature::require_output(const std::string& output) const {
  if (std::ranges::count(outputs, output, &ValueInfo::name) == 0) {
    throw InputError("the model has no output \"{}\"; its outputs are {}",
                     one_line(output, longest_quoted_name), quoted_names(outputs));
  }
}

}  // namespace runoff
