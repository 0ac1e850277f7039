// What a graph does with its inputs, and what its outputs come from.
#pragma once

#include "graph/graph.h"

namespace runoff {

struct InputUse {
  // The input, or a part of it, indexes a table of this many rows: the smallest, if there are
  // several. Values below it are safe.
  std::optional<int64_t> table_rows;
  // The same over the tables that all of the input indexes. Values from it up are wrong.
  std::optional<int64_t> index_limit;
  // It goes straight into a logarithm, a root or a divisor.
  bool must_be_positive = false;
};

InputUse trace_input(const Graph& graph, const std::string& input);

// An output that lists positions along an axis of `operand`, as ArgMax and TopK do.
struct Selection {
  std::string operand;
  int64_t axis = 0;
};

// An output that follows a discrete choice on computed floats, where honest runtimes can differ.
struct Choice {
  std::string op_type;
  // The output is the choice itself, at most cast or reshaped, so each element stands alone.
  bool direct = false;
  std::optional<Selection> selection;
};

// By output name.
std::map<std::string, Choice> trace_choices(const Graph& graph);

}  // namespace runoff
