// A model's inputs and outputs, against which a caller's tensors are checked.
#pragma once

#include "graph/graph.h"

namespace runoff {

bool fits(const ValueInfo& value, const Shape& shape);

// `"a", "b" and "c"`.
std::string quoted_names(const std::vector<ValueInfo>& values);

struct Signature {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  // For an input that indexes a table, by name: its rows. Some runtimes do not check.
  std::map<std::string, int64_t> index_limits;
  // As the caller spells it.
  std::string (*type_name)(DType) = dtype_name;

  // With the outputs that are plain tensors. Throws InputError for an input that is none.
  static Signature of(const Graph& graph);
  void find_index_limits(const Graph& graph);

  // Puts the inputs in the model's order. Throws InputError unless they fit it.
  TensorSet arrange(TensorSet given) const;
  // Throws InputError unless it has this output.
  void require_output(const std::string& output) const;
};

}  // namespace runoff
