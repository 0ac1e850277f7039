// Tokens such as [MASK], which are picked out of a text before it is cut into words.
#pragma once

#include "workload/text/splitters.h"
#include "workload/text/vocabulary.h"

namespace runoff {

struct AddedToken {
  Token token;
  // It does not count inside a longer word.
  bool stands_alone = false;
  // It takes the blanks on that side with it.
  bool strips_left = false;
  bool strips_right = false;
};

class AddedTokens {
 public:
  explicit AddedTokens(std::vector<AddedToken> tokens = {});

  // Appends the ids of those that it finds, and in turn hands over the passages between them.
  void pick_out(const Passage& passage, TokenIds& ids,
                const std::function<void(const Passage&)>& between) const;

 private:
  std::vector<AddedToken> tokens_;
  // Its ids are places in `tokens_`.
  Vocabulary places_;
};

}  // namespace runoff
