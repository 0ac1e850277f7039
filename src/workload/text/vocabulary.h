// Tokens and their ids in a trie, which finds all the tokens that a text starts with in one walk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runoff {

using TokenId = int32_t;
using TokenIds = std::vector<TokenId>;

struct Token {
  std::string content;
  TokenId id = 0;
};

class Vocabulary {
 public:
  struct Match {
    size_t bytes;
    TokenId id;
  };

  // Of tokens with the same content, the last counts. No id is negative.
  explicit Vocabulary(std::vector<Token> tokens = {});

  std::optional<TokenId> find(std::string_view content) const;

  // Visits each token that is `prefix` and then a beginning of `rest`, shortest first. A match
  // counts the bytes of `rest` only, and has at least one.
  template <class Visit>
  void for_each_match(std::string_view prefix, std::string_view rest, Visit visit) const {
    const Node* node = descend(nodes_.data(), prefix);
    for (size_t bytes = 1; node != nullptr && bytes <= rest.size(); ++bytes) {
      node = child(*node, rest[bytes - 1]);
      if (node != nullptr && node->id >= 0) {
        visit(Match{bytes, node->id});
      }
    }
  }

  std::optional<Match> longest_match(std::string_view prefix, std::string_view rest) const;

 private:
  // A node's children lie side by side, sorted by their byte.
  struct Node {
    uint32_t first_child = 0;
    uint16_t children = 0;
    uint8_t byte = 0;
    TokenId id = -1;
  };

  const Node* child(const Node& parent, char byte) const;
  const Node* descend(const Node* node, std::string_view bytes) const;

  std::vector<Node> nodes_;
};

}  // namespace runoff
