// A model as its file states it: nodes, values, attributes and weights that are read on demand.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/tensor.h"

namespace runoff {

struct Dimension {
  int64_t size = -1;  // Negative if unknown.
  std::string name;   // One name means one size, across all inputs.

  bool known() const { return size >= 0; }
};

// An input or output of a graph.
struct ValueInfo {
  std::string name;
  std::string kind = "tensor";  // Or "sequence", "map", "optional", "sparse tensor".
  DType dtype = DType::undefined;
  std::optional<std::vector<Dimension>> dimensions;  // Nothing if even the rank is unknown.

  static ValueInfo of(std::string name, const TensorType& type);
  // Whether it is a tensor of a plain type. An output of undeclared type is taken to fit.
  bool is_plain_tensor() const;
  // "float32 [batch, 3, 224, 224]".
  std::string describe() const;
};

// A weight that stays in its file until somebody needs it.
struct StoredTensor {
  TensorType type;
  std::function<Tensor()> load;
  // The elements in place, possibly unaligned; empty if they need decoding.
  Bytes raw;
  // Gives back the memory that reading a part of `raw` took.
  std::function<void(Bytes)> release = [](Bytes) {};
  // Throws if `raw` is no longer what was loaded. `load` calls it too.
  std::function<void()> require_unchanged = [] {};

  static StoredTensor of(const Tensor& tensor);
};

struct Graph;

// In the body of a function: stands for the calling node's attribute of this name.
struct AttributeReference {
  std::string name;
};

using Attribute = std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
                               std::vector<float>, StoredTensor, std::shared_ptr<const Graph>,
                               std::vector<std::string>, AttributeReference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Node {
  std::string op_type;
  std::vector<std::string> inputs;  // An empty name marks an omitted input.
  std::vector<std::string> outputs;
  Attributes attributes;
  std::string name;
  std::string domain;    // Empty for the standard operators.
  std::string overload;  // Chooses among functions of one name.

  // Null if absent. Throws InputError if it has another type.
  template <class T>
  const T* find(std::string_view attribute) const {
    const auto found = attributes.find(attribute);
    if (found == attributes.end()) {
      return nullptr;
    }
    if (!std::holds_alternative<T>(found->second)) {
      throw InputError("attribute {} has the wrong type", attribute);
    }
    return &std::get<T>(found->second);
  }

  template <class T>
  T get(std::string_view attribute, T fallback) const {
    const T* value = find<T>(attribute);
    return value == nullptr ? fallback : *value;
  }

  // Throws InputError if absent.
  template <class T>
  const T& require(std::string_view attribute) const {
    const T* value = find<T>(attribute);
    if (value == nullptr) {
      throw InputError("attribute {} is missing", attribute);
    }
    return *value;
  }

  // "Conv", or "com.microsoft.Attention".
  std::string qualified_type() const;
  // `Conv "conv1"`, for messages.
  std::string describe() const;
};

// Nothing unless it is a Constant of numbers.
std::optional<StoredTensor> constant_value(const Node& node);

struct Graph {
  // Only those that a caller must feed: weights that a file also lists as inputs are left out.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  // Initializers, and the values of Constant nodes.
  std::map<std::string, StoredTensor, std::less<>> weights;
  std::vector<Node> nodes;
};

// How a model-local function is called.
struct FunctionSignature {
  std::string name;
  std::string domain;
  std::string overload;
  std::map<std::string, int64_t> opsets;
  Attributes defaults;
};

struct Model {
  Graph graph;
  // The bodies of model-local functions.
  std::vector<Graph> functions;
  int64_t ir_version = 0;
  std::map<std::string, int64_t> opsets;  // By domain.
  std::string producer;
  std::map<std::string, std::string> metadata;
  // Files of external weights: from the location that the model states to where the file is.
  std::map<std::string, std::filesystem::path> data_files;
  // One for each of `functions`.
  std::vector<FunctionSignature> signatures;

  // Of the standard operators; 0 if the model uses none.
  int64_t opset() const;
};

// Visits a graph and every graph nested in its nodes.
void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit);
// The same over the main graph and the functions.
void for_each_graph(const Model& model, const std::function<void(const Graph&)>& visit);

}  // namespace runoff
