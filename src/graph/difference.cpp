#include "graph/difference.h"

#include <algorithm>
#include <set>

#include "base/element_text.h"

namespace runoff {
namespace {

using Nested = std::shared_ptr<const Graph>;

constexpr size_t longest_value = 60;

std::string place_of(int64_t index, const Shape& shape) {
  Names parts(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    parts[axis] = std::to_string(index % shape[axis]);
  }
  return join(parts, ",");
}

std::string compare_values(const Tensor& changed, const Tensor& original) {
  const size_t width = dtype_size(changed.dtype());
  const int64_t count = changed.size();
  int64_t unequal = 0;
  int64_t worst = 0;
  double worst_gap = -1;
  for (int64_t index = 0; index < count; ++index) {
    if (std::memcmp(changed.data() + index * width, original.data() + index * width, width) == 0) {
      continue;
    }
    ++unequal;
    const double gap = std::abs(changed.at<double>(index) - original.at<double>(index));
    if (gap > worst_gap || std::isnan(gap)) {
      worst = index;
      worst_gap = gap;
    }
  }
  if (unequal == 0) {
    return "";
  }
  const std::string values =
      text("is {}, not {}", element_text(changed, worst), element_text(original, worst));
  return count == 1 ? values
                    : text("differs in {} of {} values; at [{}] it {}", unequal, count,
                           place_of(worst, changed.shape()), values);
}

// Empty if they are equal.
std::string compare_tensors(const StoredTensor& changed, const StoredTensor& original) {
  if (changed.type != original.type) {
    return text("is {}, not {}", changed.type.describe(), original.type.describe());
  }
  if (!changed.raw.empty() && as_text(changed.raw) == as_text(original.raw)) {
    return "";
  }
  try {
    return compare_values(changed.load(), original.load());
  } catch (const UnsupportedError&) {
    return as_text(changed.raw) == as_text(original.raw) ? "" : "differs";
  }
}

template <class Number>
std::string list_text(const std::vector<Number>& numbers) {
  Names parts;
  for (const Number number : numbers) {
    parts.push_back(text("{}", number));
  }
  return "[" + join(parts, ",") + "]";
}

// Numbers and strings exactly, so that equal texts mean equal values.
std::string attribute_text(const Attribute* attribute) {
  if (attribute == nullptr) {
    return "not set";
  }
  if (const auto* integer = std::get_if<int64_t>(attribute)) {
    return std::to_string(*integer);
  }
  if (const auto* real = std::get_if<float>(attribute)) {
    return text("{}", *real);
  }
  if (const auto* words = std::get_if<std::string>(attribute)) {
    return text("\"{}\"", *words);
  }
  if (const auto* integers = std::get_if<std::vector<int64_t>>(attribute)) {
    return list_text(*integers);
  }
  if (const auto* reals = std::get_if<std::vector<float>>(attribute)) {
    return list_text(*reals);
  }
  if (const auto* list = std::get_if<std::vector<std::string>>(attribute)) {
    return text("[\"{}\"]", join(*list, "\",\""));
  }
  return "set";
}

const Attribute* find_attribute(const Node& node, const std::string& key) {
  const auto found = node.attributes.find(key);
  return found == node.attributes.end() ? nullptr : &found->second;
}

const Node* counterpart_of(const Node& node, const Wiring& original) {
  for (const std::string& output : node.outputs) {
    if (const auto index = original.producer(output)) {
      return &original.node(*index);
    }
  }
  const std::vector<Node>& nodes = original.graph().nodes;
  const auto named = std::ranges::find(nodes, node.name, &Node::name);
  return node.name.empty() || named == nodes.end() ? nullptr : &*named;
}

class Comparer {
 public:
  Comparer(const Wiring& changed, const Wiring& original)
      : changed_(changed), original_(original) {}

  Names compare(const std::vector<size_t>& nodes) {
    for (const size_t index : nodes) {
      const Node& node = changed_.node(index);
      const Node* other = counterpart_of(node, original_);
      if (other != nullptr && other->qualified_type() != node.qualified_type()) {
        found_.push_back(text("{} stands in place of {}", node.describe(), other->describe()));
      } else if (other != nullptr) {
        compare_attributes(node, *other);
        compare_inputs(node, *other);
      }
      for (const std::string& name : changed_.reads(index)) {
        compare_weights(name, name);
      }
    }
    return found_;
  }

 private:
  // False unless both are weights.
  bool compare_weights(const std::string& name, const std::string& other_name) {
    const auto weight = changed_.graph().weights.find(name);
    const auto other = original_.graph().weights.find(other_name);
    if (weight == changed_.graph().weights.end() || other == original_.graph().weights.end()) {
      return false;
    }
    if (compared_.insert(name).second) {
      add(text("weight \"{}\"", name), compare_tensors(weight->second, other->second));
    }
    return true;
  }

  void compare_inputs(const Node& node, const Node& other) {
    for (size_t at = 0; at < std::max(node.inputs.size(), other.inputs.size()); ++at) {
      const std::string name = at < node.inputs.size() ? node.inputs[at] : "";
      const std::string other_name = at < other.inputs.size() ? other.inputs[at] : "";
      // A name that one file lacks may be the same tensor under another.
      const bool renamed = !name.empty() && !other_name.empty() && changed_.producer(name) &&
                           !original_.producer(name);
      if (!compare_weights(name, other_name) && name != other_name && !renamed) {
        add(text("input {} of {}", at, node.describe()),
            text("is \"{}\", not \"{}\"", name, other_name));
      }
    }
  }

  void compare_attributes(const Node& node, const Node& other) {
    std::set<std::string> keys;
    for (const Node* either : {&node, &other}) {
      for (const auto& [key, value] : either->attributes) {
        keys.insert(key);
      }
    }
    for (const std::string& key : keys) {
      compare_attribute(text("attribute {} of {}", key, node.describe()), find_attribute(node, key),
                        find_attribute(other, key));
    }
  }

  void compare_attribute(const std::string& what, const Attribute* value, const Attribute* other) {
    const auto* tensor = std::get_if<StoredTensor>(value);
    const auto* other_tensor = std::get_if<StoredTensor>(other);
    const auto* nested = std::get_if<Nested>(value);
    const auto* other_nested = std::get_if<Nested>(other);
    if (tensor != nullptr && other_tensor != nullptr) {
      add(what, compare_tensors(*tensor, *other_tensor));
    } else if (nested != nullptr && other_nested != nullptr) {
      compare_graphs(what, Wiring(**nested), Wiring(**other_nested));
    } else if (attribute_text(value) != attribute_text(other)) {
      add(what, text("is {}, {} {}", one_line(attribute_text(value), longest_value),
                     other == nullptr ? "and there it is" : "not",
                     one_line(attribute_text(other), longest_value)));
    }
  }

  void compare_graphs(const std::string& what, const Wiring& changed, const Wiring& original) {
    Names outputs;
    for (const ValueInfo& output : changed.graph().outputs) {
      outputs.push_back(output.name);
    }
    for (const std::string& inner :
         Comparer(changed, original).compare(changed.upstream(outputs))) {
      found_.push_back(text("in {}, {}", what, inner));
    }
  }

  void add(const std::string& what, const std::string& difference) {
    if (!difference.empty()) {
      found_.push_back(what + " " + difference);
    }
  }

  const Wiring& changed_;
  const Wiring& original_;
  std::set<std::string> compared_;
  Names found_;
};

}  // namespace

std::vector<std::string> describe_differences(const Wiring& changed,
                                              const std::vector<size_t>& nodes,
                                              const Wiring& original) {
  return Comparer(changed, original).compare(nodes);
}

}  // namespace runoff
