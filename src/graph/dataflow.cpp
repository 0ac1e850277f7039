#include "graph/dataflow.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace runoff {
namespace {

using Types = std::set<std::string_view>;

const Types order_keeping = {"Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"};
const Types rearranging = {"Transpose", "Expand", "Tile", "Concat"};
const Types picking = {"Slice", "Split", "Gather"};
const Types comparing = {"Greater", "GreaterOrEqual", "Less",    "LessOrEqual",      "Equal",
                         "ArgMax",  "ArgMin",         "NonZero", "NonMaxSuppression"};
const Types rounding = {"TopK", "Round", "Floor", "Ceil", "Sign", "Hardmax"};

std::optional<int64_t> rows_indexed(const Graph& graph, const Node& gather) {
  const auto table = graph.weights.find(gather.inputs[0]);
  if (table == graph.weights.end()) {
    return std::nullopt;
  }
  const Shape& shape = table->second.type.shape;
  const auto axis = gather.get<int64_t>("axis", 0);
  if (axis < -std::ssize(shape) || axis >= std::ssize(shape)) {
    return std::nullopt;
  }
  return shape[axis < 0 ? axis + std::ssize(shape) : axis];
}

struct Origin {
  bool varies = false;  // With the inputs' values, not only with their shapes.
  bool floating = false;
  std::optional<Choice> choice;
};

using Origins = std::unordered_map<std::string, Origin>;

void trace_nodes(const Graph& graph, Origins& origins);

Origin merge_inputs(const Node& node, Origins& origins) {
  std::vector<std::string> sources = node.inputs;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* nested = std::get_if<std::shared_ptr<const Graph>>(&attribute)) {
      trace_nodes(**nested, origins);
      for (const ValueInfo& output : (*nested)->outputs) {
        sources.push_back(output.name);
      }
    }
  }
  Origin merged;
  for (const std::string& source : sources) {
    const Origin& origin = origins[source];
    merged.varies = merged.varies || origin.varies;
    merged.floating = merged.floating || origin.floating;
    if (origin.choice && !merged.choice) {
      const bool intact = order_keeping.contains(node.op_type) && source == sources[0];
      merged.choice = intact ? *origin.choice : Choice{.op_type = origin.choice->op_type};
    }
  }
  return merged;
}

std::optional<Selection> selection_of(const Node& node, size_t output) {
  if (node.op_type == "ArgMax" || node.op_type == "ArgMin") {
    return Selection{node.inputs[0], node.get<int64_t>("axis", 0)};
  }
  if (node.op_type == "TopK" && output == 1) {
    return Selection{node.inputs[0], node.get<int64_t>("axis", -1)};
  }
  return std::nullopt;
}

void trace_nodes(const Graph& graph, Origins& origins) {
  for (const ValueInfo& input : graph.inputs) {
    origins[input.name] = {.varies = true, .floating = is_floating(input.dtype)};
  }
  for (const auto& [name, weight] : graph.weights) {
    origins[name] = {.floating = is_floating(weight.type.dtype)};
  }
  for (const Node& node : graph.nodes) {
    if (node.op_type == "Shape" || node.op_type == "Size" || node.inputs.empty()) {
      continue;
    }
    const Origin merged = merge_inputs(node, origins);
    const bool is_cast = node.op_type == "Cast";
    const bool gives_floats = is_cast ? is_floating(static_cast<DType>(node.get<int64_t>("to", 0)))
                                      : merged.floating && !comparing.contains(node.op_type);
    const bool chooses =
        merged.varies && merged.floating && (!gives_floats || rounding.contains(node.op_type));
    for (size_t output = 0; output < node.outputs.size(); ++output) {
      Origin origin = merged;
      const std::optional<Selection> selection = selection_of(node, output);
      origin.floating = gives_floats && !selection;
      // TopK's values are the same whichever of two close elements is chosen.
      if (selection || (chooses && node.op_type != "TopK")) {
        origin.choice = Choice{node.op_type, true, selection};
      }
      if (!node.outputs[output].empty()) {
        origins[node.outputs[output]] = origin;
      }
    }
  }
}

}  // namespace

InputUse trace_input(const Graph& graph, const std::string& input) {
  InputUse use;
  // The values that hold elements of the input, and whether they hold all of them.
  std::map<std::string_view, bool> copies{{input, true}};
  for (const Node& node : graph.nodes) {
    const auto reads = [&](size_t at) {
      return at < node.inputs.size() && !node.inputs[at].empty() &&
             copies.contains(node.inputs[at]);
    };
    const std::string& type = node.op_type;
    const bool keeps_all = order_keeping.contains(type) || rearranging.contains(type);
    const size_t operands = type == "Concat" ? node.inputs.size() : 1;
    for (size_t at = 0; at < operands; ++at) {
      if (reads(at) && (keeps_all || picking.contains(type))) {
        for (const std::string& output : node.outputs) {
          copies[output] = keeps_all && copies.at(node.inputs[at]);
        }
      }
    }
    if (reads(1) && (type == "Gather" || type == "GatherElements")) {
      if (const auto rows = rows_indexed(graph, node)) {
        use.table_rows = std::min(*rows, use.table_rows.value_or(*rows));
        if (copies.at(node.inputs[1])) {
          use.index_limit = std::min(*rows, use.index_limit.value_or(*rows));
        }
      }
    }
    if ((reads(0) && (type == "Log" || type == "Sqrt" || type == "Pow" || type == "Reciprocal")) ||
        (reads(1) && (type == "Div" || type == "Mod"))) {
      use.must_be_positive = true;
    }
  }
  return use;
}

std::map<std::string, Choice> trace_choices(const Graph& graph) {
  Origins origins;
  trace_nodes(graph, origins);
  std::map<std::string, Choice> choices;
  for (const ValueInfo& output : graph.outputs) {
    if (const auto& choice = origins[output.name].choice) {
      choices[output.name] = *choice;
    }
  }
  return choices;
}

}  // namespace runoff
