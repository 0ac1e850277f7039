// One use of an eager operator: one that runs outside any plan, on values that it can look at,
// because their content decides what it returns or how long it takes.
#pragma once

#include "base/random.h"
#include "engine/datum.h"
#include "engine/program.h"

namespace runoff::engine {

using Data = std::vector<Datum>;

struct Action {
  const Operation& operation;
  const Limits& limits;
  Random& random;
  // The node's own inputs, which the operator may use up. An omitted one holds nothing.
  Data inputs;
  // Runs the graph in this attribute. Tensors among its results are valid until it runs again.
  std::function<Data(std::string_view attribute, Data arguments)> run_body;

  const Node& node() const { return *operation.node; }
  bool has(size_t slot) const;
  // These throw InputError if the input is missing or of another kind.
  const Tensor& tensor(size_t slot) const;
  Sequence& sequence(size_t slot);
  const Graph& body(std::string_view attribute) const;
  // Of zeros, and within the limits.
  Tensor make(const TensorType& type) const;
};

// These throw InputError for a value of another kind.
const Tensor& tensor_in(const Datum& datum);
// A tensor of one element.
const Tensor& single(const Datum& datum);

}  // namespace runoff::engine
