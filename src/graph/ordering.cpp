#include "graph/ordering.h"

#include <unordered_map>

namespace runoff {
namespace {

// Its inputs, and every name that its bodies read.
void list_reads(const Node& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* body = std::get_if<std::shared_ptr<const Graph>>(&attribute)) {
      for (const Node& inner : (*body)->nodes) {
        list_reads(inner, names);
      }
      for (const ValueInfo& output : (*body)->outputs) {
        names.emplace_back(output.name);
      }
    }
  }
}

bool reads_only_earlier(const Graph& graph,
                        const std::unordered_map<std::string_view, size_t>& producers) {
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::string& input : graph.nodes[index].inputs) {
      if (const auto found = producers.find(input);
          found != producers.end() && found->second > index) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

std::vector<const Node*> running_order(const Graph& graph) {
  std::unordered_map<std::string_view, size_t> producers;
  std::vector<const Node*> order;
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) {
      producers.emplace(output, order.size());
    }
    order.push_back(&node);
  }
  producers.erase("");
  if (reads_only_earlier(graph, producers)) {
    return order;
  }
  order.clear();
  struct Visit {
    const Node* node;
    std::vector<std::string_view> unmet;
  };
  std::vector<Visit> path;
  std::vector<bool> entered(graph.nodes.size());
  const auto enter = [&](size_t index) {
    if (!entered[index]) {
      entered[index] = true;
      list_reads(graph.nodes[index], path.emplace_back(Visit{&graph.nodes[index]}).unmet);
    }
  };
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (enter(index); !path.empty();) {
      std::vector<std::string_view>& unmet = path.back().unmet;
      if (unmet.empty()) {
        order.push_back(path.back().node);
        path.pop_back();
        continue;
      }
      const auto found = producers.find(unmet.back());
      unmet.pop_back();
      if (found != producers.end()) {
        enter(found->second);
      }
    }
  }
  return order;
}

}  // namespace runoff
