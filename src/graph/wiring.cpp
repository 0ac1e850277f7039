#include "graph/wiring.h"

#include <algorithm>
#include <set>

namespace runoff {
namespace {

Names reads_of(const Node& node);

// What a nested graph uses and does not define.
Names captured_by(const Graph& graph) {
  std::set<std::string> own;
  Names used;
  for (const ValueInfo& input : graph.inputs) {
    own.insert(input.name);
  }
  for (const Node& node : graph.nodes) {
    own.insert(node.outputs.begin(), node.outputs.end());
    std::ranges::move(reads_of(node), std::back_inserter(used));
  }
  for (const ValueInfo& output : graph.outputs) {
    used.push_back(output.name);
  }
  std::erase_if(used, [&](const std::string& name) {
    return own.contains(name) || graph.weights.contains(name);
  });
  return used;
}

Names reads_of(const Node& node) {
  Names names = node.inputs;
  for (const auto& [key, attribute] : node.attributes) {
    if (const auto* nested = std::get_if<std::shared_ptr<const Graph>>(&attribute)) {
      std::ranges::move(captured_by(**nested), std::back_inserter(names));
    }
  }
  std::set<std::string> seen = {""};
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

}  // namespace

// ONNX asks for sorted nodes, but runtimes take them in any order. The walk keeps its own stack,
// since a chain may be longer than the machine's.
Wiring::Wiring(const Graph& graph) : graph_(graph) {
  for (const ValueInfo& input : graph.inputs) {
    wires_[input.name].role = Role::data;
  }
  std::unordered_map<std::string_view, size_t> makers;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::string& output : graph.nodes[index].outputs) {
      makers.emplace(output, index);
    }
  }
  struct Visit {
    size_t index;
    Names reads;
    size_t next = 0;
  };
  std::vector<bool> entered(graph.nodes.size());
  std::vector<Visit> stack;
  const auto enter = [&](size_t index) {
    if (!entered[index]) {
      entered[index] = true;
      stack.push_back({index, reads_of(graph.nodes[index])});
    }
  };
  for (size_t first = 0; first < graph.nodes.size(); ++first) {
    enter(first);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      if (visit.next == visit.reads.size()) {
        append(graph.nodes[visit.index], std::move(visit.reads));
        stack.pop_back();
      } else if (const auto maker = makers.find(visit.reads[visit.next++]); maker != makers.end()) {
        enter(maker->second);
      }
    }
  }
}

void Wiring::append(const Node& node, Names reads) {
  Role role = Role::constant;
  for (const std::string& name : reads) {
    Wire& read = wires_[name];
    read.readers.push_back(nodes_.size());
    role = std::max(role, read.role);
  }
  if (node.op_type == "Shape" || node.op_type == "Size") {
    role = std::min(role, Role::shape);
  }
  for (const std::string& name : node.outputs) {
    if (!name.empty()) {
      Wire& made = wires_[name];
      made.producer = nodes_.size();
      made.role = role;
    }
  }
  nodes_.push_back(&node);
  reads_.push_back(std::move(reads));
}

const Wiring::Wire& Wiring::wire(const std::string& tensor) const {
  static const Wire unknown{};
  const auto found = wires_.find(tensor);
  return found == wires_.end() ? unknown : found->second;
}

std::optional<size_t> Wiring::producer(const std::string& tensor) const {
  return wire(tensor).producer;
}

const std::vector<size_t>& Wiring::readers(const std::string& tensor) const {
  return wire(tensor).readers;
}

Role Wiring::role(const std::string& tensor) const {
  return wire(tensor).role;
}

std::vector<size_t> Wiring::upstream(
    const Names& tensors, const std::function<bool(const std::string&)>& is_known) const {
  std::vector<bool> taken(size());
  std::vector<size_t> nodes;
  const auto take = [&](const std::string& tensor) {
    if (const auto index = producer(tensor); index && !taken[*index]) {
      taken[*index] = true;
      nodes.push_back(*index);
    }
  };
  std::ranges::for_each(tensors, take);
  for (size_t done = 0; done < nodes.size(); ++done) {
    for (const std::string& tensor : reads(nodes[done])) {
      if (!is_known || !is_known(tensor)) {
        take(tensor);
      }
    }
  }
  std::ranges::sort(nodes);
  return nodes;
}

}  // namespace runoff
