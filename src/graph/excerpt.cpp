#include "graph/excerpt.h"

namespace runoff {

Excerpt make_excerpt(const Wiring& wiring, const TensorSet& given, const TensorSet& outputs) {
  Excerpt excerpt{.outputs = outputs};
  const std::vector<size_t> nodes =
      wiring.upstream(names_of(outputs),
                      [&](const std::string& name) { return find_tensor(given, name) != nullptr; });
  std::set<std::string> supplied;
  for (const size_t index : nodes) {
    const Node& node = wiring.node(index);
    excerpt.nodes.push_back(&node);
    supplied.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const NamedTensor& output : outputs) {
    if (!supplied.contains(output.name)) {
      throw Error("no node computes \"{}\"", output.name);
    }
  }
  for (const size_t index : nodes) {
    for (const std::string& name : wiring.reads(index)) {
      if (!supplied.insert(name).second) {
        continue;
      }
      if (wiring.graph().weights.contains(name)) {
        excerpt.weights.insert(name);
      } else if (const Tensor* value = find_tensor(given, name)) {
        TensorSet& place = wiring.role(name) == Role::data ? excerpt.inputs : excerpt.constants;
        place.push_back({name, *value});
      } else {
        throw Error("{} reads \"{}\", which nothing supplies", wiring.node(index).describe(), name);
      }
    }
  }
  return excerpt;
}

Names names_of(const TensorSet& tensors) {
  Names names;
  for (const NamedTensor& named : tensors) {
    names.push_back(named.name);
  }
  return names;
}

}  // namespace runoff
