#include "workload/text/added_tokens.h"

#include "workload/text/unicode.h"

namespace runoff {
namespace {

bool touches_a_word(std::string_view utf8, size_t start, size_t end) {
  return (start > 0 && unicode::is_word(unicode::character_before(utf8, start).code)) ||
         (end < utf8.size() && unicode::is_word(unicode::character_at(utf8, end).code));
}

}  // namespace

AddedTokens::AddedTokens(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::vector<Token> places;
  places.reserve(tokens_.size());
  for (const AddedToken& added : tokens_) {
    places.push_back({added.token.content, static_cast<TokenId>(places.size())});
  }
  places_ = Vocabulary(std::move(places));
}

void AddedTokens::pick_out(const Passage& passage, TokenIds& ids,
                           const std::function<void(const Passage&)>& between) const {
  const std::string_view whole = passage.text;
  size_t done = 0;
  const auto hand_over = [&](size_t end) {
    if (done < end) {
      between({whole.substr(done, end - done), passage.starts_line && done == 0});
    }
  };
  for (size_t at = 0; !tokens_.empty() && at < whole.size();) {
    const auto match = places_.longest_match("", whole.substr(at));
    if (!match) {
      ++at;
      continue;
    }
    const size_t start = at;
    at += match->bytes;
    const AddedToken& added = tokens_[match->id];
    if (added.stands_alone && touches_a_word(whole, start, at)) {
      continue;
    }
    hand_over(added.strips_left ? unicode::run_start(whole, start, unicode::is_space) : start);
    ids.push_back(added.token.id);
    done = added.strips_right ? unicode::run_end(whole, at, unicode::is_space) : at;
  }
  hand_over(whole.size());
}

}  // namespace runoff
