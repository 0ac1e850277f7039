// The order in which a graph's nodes can run.
#pragma once

#include "graph/graph.h"

namespace runoff {

// ONNX demands such an order of the file, but some converters do not keep it. Nodes that are in
// order stay so. Of a cycle, one node comes before its input.
std::vector<const Node*> running_order(const Graph& graph);

}  // namespace runoff
