// Which node makes each tensor of a graph, and which nodes read it.
#pragma once

#include <unordered_map>

#include "graph/graph.h"

namespace runoff {

using Names = std::vector<std::string>;

// What a tensor's value depends on: weights alone, also the shapes of data, or the data itself.
enum class Role { constant, shape, data };

// Nodes are numbered so that each comes after those that feed it, in the file's order where that
// allows. The graph must outlive this.
class Wiring {
 public:
  explicit Wiring(const Graph& graph);

  const Graph& graph() const { return graph_; }
  size_t size() const { return nodes_.size(); }
  const Node& node(size_t index) const { return *nodes_[index]; }
  // Each once, with those that its nested graphs take from outside.
  const Names& reads(size_t index) const { return reads_[index]; }

  // Nothing for an input, a weight or an unknown name.
  std::optional<size_t> producer(const std::string& tensor) const;
  // In order.
  const std::vector<size_t>& readers(const std::string& tensor) const;
  Role role(const std::string& tensor) const;

  // The nodes, in order, that it takes to compute `tensors` if those for which `is_known` holds
  // need no computing.
  std::vector<size_t> upstream(const Names& tensors,
                               const std::function<bool(const std::string&)>& is_known = {}) const;

 private:
  struct Wire {
    std::optional<size_t> producer;
    std::vector<size_t> readers;
    Role role = Role::constant;
  };

  const Wire& wire(const std::string& tensor) const;
  void append(const Node& node, Names reads);

  const Graph& graph_;
  std::vector<const Node*> nodes_;
  std::vector<Names> reads_;
  std::unordered_map<std::string, Wire> wires_;
};

}  // namespace runoff
