// A part of a graph, with all that it takes to run alone.
#pragma once

#include <set>

#include "graph/wiring.h"

namespace runoff {

struct Excerpt {
  // In the order of execution.
  std::vector<const Node*> nodes;
  std::set<std::string> weights;
  TensorSet inputs;
  // Values from outside that do not depend on the data. Runtimes fold them in the whole model, so
  // they stay constants here.
  TensorSet constants;
  // With the values that are expected.
  TensorSet outputs;
};

// The nodes that compute `outputs` from `given`, and from the graph's own inputs, which must be
// among them. Throws Error if the graph cannot.
Excerpt make_excerpt(const Wiring& wiring, const TensorSet& given, const TensorSet& outputs);

Names names_of(const TensorSet& tensors);

}  // namespace runoff
