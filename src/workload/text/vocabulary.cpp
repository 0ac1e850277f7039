#include "workload/text/vocabulary.h"

#include <algorithm>
#include <queue>
#include <span>

namespace runoff {

Vocabulary::Vocabulary(std::vector<Token> tokens) : nodes_(1) {
  std::ranges::stable_sort(tokens, {}, &Token::content);
  // The tokens that share the `depth` bytes which lead to a node. They wait in the nodes' order.
  struct Branch {
    size_t first;
    size_t end;
    size_t depth;
  };
  std::queue<Branch> waiting;
  waiting.push({0, tokens.size(), 0});
  for (size_t node = 0; !waiting.empty(); ++node) {
    auto [next, end, depth] = waiting.front();
    waiting.pop();
    for (; next < end && tokens[next].content.size() == depth; ++next) {
      nodes_[node].id = tokens[next].id;
    }
    nodes_[node].first_child = static_cast<uint32_t>(nodes_.size());
    while (next < end) {
      const size_t first = next;
      const char byte = tokens[first].content[depth];
      while (next < end && tokens[next].content[depth] == byte) {
        ++next;
      }
      waiting.push({first, next, depth + 1});
      nodes_.push_back({.byte = static_cast<uint8_t>(byte)});
      ++nodes_[node].children;
    }
  }
}

const Vocabulary::Node* Vocabulary::child(const Node& parent, char byte) const {
  const auto wanted = static_cast<uint8_t>(byte);
  const std::span children(nodes_.data() + parent.first_child, parent.children);
  const auto found = std::ranges::lower_bound(children, wanted, {}, &Node::byte);
  return found != children.end() && found->byte == wanted ? &*found : nullptr;
}

const Vocabulary::Node* Vocabulary::descend(const Node* node, std::string_view bytes) const {
  for (size_t at = 0; node != nullptr && at < bytes.size(); ++at) {
    node = child(*node, bytes[at]);
  }
  return node;
}

std::optional<TokenId> Vocabulary::find(std::string_view content) const {
  const Node* node = descend(nodes_.data(), content);
  return node != nullptr && node->id >= 0 ? std::optional(node->id) : std::nullopt;
}

std::optional<Vocabulary::Match> Vocabulary::longest_match(std::string_view prefix,
                                                           std::string_view rest) const {
  std::optional<Match> longest;
  for_each_match(prefix, rest, [&](Match match) { longest = match; });
  return longest;
}

}  // namespace runoff
