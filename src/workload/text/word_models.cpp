#include "workload/text/word_models.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "base/text.h"
#include "workload/text/unicode.h"

namespace runoff {
namespace {

// How far below the rarest token SentencePiece scores an unknown character.
constexpr double unknown_penalty = 10;

class BytePairs {
 public:
  BytePairs(SharedVocabulary vocabulary, BytePairSettings settings)
      : vocabulary_(std::move(vocabulary)), settings_(std::move(settings)) {
    for (size_t rank = 0; rank < settings_.merges.size(); ++rank) {
      ranks_[key(settings_.merges[rank].left, settings_.merges[rank].right)] = rank;
    }
  }

  void operator()(std::string_view word, TokenIds& ids) const {
    if (const auto whole = settings_.prefers_whole_words ? vocabulary_->find(word) : std::nullopt) {
      ids.push_back(*whole);
      return;
    }
    TokenIds symbols = characters_of(word);
    merge(symbols);
    std::erase(symbols, absorbed);
    ids.insert(ids.end(), symbols.begin(), symbols.end());
  }

 private:
  static constexpr TokenId absorbed = -1;

  static uint64_t key(TokenId left, TokenId right) {
    return uint64_t{static_cast<uint32_t>(left)} << 32U | static_cast<uint32_t>(right);
  }

  // Appends nothing unless every byte has a token.
  bool append_bytes(std::string_view character, TokenIds& symbols) const {
    const size_t before = symbols.size();
    for (const char byte : character) {
      const auto id = vocabulary_->find(text("<0x{:02X}>", static_cast<uint8_t>(byte)));
      if (!id) {
        symbols.resize(before);
        return false;
      }
      symbols.push_back(*id);
    }
    return true;
  }

  TokenIds characters_of(std::string_view word) const {
    TokenIds symbols;
    bool unknown_waits = false;
    const auto flush = [&] {
      if (unknown_waits && settings_.unknown) {
        symbols.push_back(*settings_.unknown);
      }
      unknown_waits = false;
    };
    while (!word.empty()) {
      const std::string_view character = word.substr(0, unicode::character_at(word, 0).bytes);
      word.remove_prefix(character.size());
      if (const auto id = vocabulary_->find(character)) {
        flush();
        symbols.push_back(*id);
      } else if (!settings_.falls_back_to_bytes || !append_bytes(character, symbols)) {
        if (!settings_.fuses_unknown) {
          flush();
        }
        unknown_waits = true;
      }
    }
    flush();
    return symbols;
  }

  // A queue, because some tokenizers take a whole line for one word.
  void merge(TokenIds& symbols) const {
    const size_t count = symbols.size();
    // Past either end, a neighbour's place is `count`.
    std::vector<size_t> before(count);
    std::vector<size_t> after(count);
    using RankAndPlace = std::pair<size_t, size_t>;
    std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> queue;
    const auto offer = [&](size_t left) {
      if (left < count && after[left] < count) {
        const auto found = ranks_.find(key(symbols[left], symbols[after[left]]));
        if (found != ranks_.end()) {
          queue.emplace(found->second, left);
        }
      }
    };
    for (size_t place = 0; place < count; ++place) {
      before[place] = place == 0 ? count : place - 1;
      after[place] = place + 1;
      offer(place);
    }
    while (!queue.empty()) {
      const Merge& pair = settings_.merges[queue.top().first];
      const size_t left = queue.top().second;
      const size_t right = after[left];
      queue.pop();
      if (right == count || symbols[left] != pair.left || symbols[right] != pair.right) {
        continue;
      }
      symbols[left] = pair.merged;
      symbols[right] = absorbed;
      after[left] = after[right];
      if (after[left] < count) {
        before[after[left]] = left;
      }
      offer(before[left]);
      offer(left);
    }
  }

  SharedVocabulary vocabulary_;
  BytePairSettings settings_;
  std::unordered_map<uint64_t, size_t> ranks_;
};

class Unigram {
 public:
  Unigram(SharedVocabulary vocabulary, std::vector<double> scores, TokenId unknown)
      : vocabulary_(std::move(vocabulary)),
        scores_(std::move(scores)),
        unknown_(unknown),
        unknown_score_(std::ranges::min(scores_) - unknown_penalty) {}

  void operator()(std::string_view word, TokenIds& ids) const {
    const std::vector<Ending> best = best_endings(word);
    const auto first = std::ssize(ids);
    for (size_t end = word.size(); end > 0; end -= best[end].last.bytes) {
      const TokenId id = best[end].last.id;
      const bool fuses = id == unknown_ && std::ssize(ids) > first && ids.back() == unknown_;
      if (!fuses) {
        ids.push_back(id);
      }
    }
    std::reverse(ids.begin() + first, ids.end());
  }

 private:
  // The best spelling of a word's beginning. Its last token has no bytes until one is found.
  struct Ending {
    double score = 0;
    Vocabulary::Match last{};
  };

  // One for each length in bytes.
  std::vector<Ending> best_endings(std::string_view word) const {
    std::vector<Ending> best(word.size() + 1);
    for (size_t at = 0; at < word.size();) {
      const auto offer = [&](Vocabulary::Match match, double score) {
        Ending& ending = best[at + match.bytes];
        if (ending.last.bytes == 0 || best[at].score + score > ending.score) {
          ending = {best[at].score + score, match};
        }
      };
      const size_t character = unicode::character_at(word, at).bytes;
      bool is_known = false;
      vocabulary_->for_each_match("", word.substr(at), [&](Vocabulary::Match match) {
        offer(match, scores_[match.id]);
        is_known = is_known || match.bytes == character;
      });
      if (!is_known) {
        offer({character, unknown_}, unknown_score_);
      }
      at += character;
    }
    return best;
  }

  SharedVocabulary vocabulary_;
  std::vector<double> scores_;
  TokenId unknown_;
  double unknown_score_;
};

}  // namespace

WordModel word_piece(SharedVocabulary vocabulary, WordPieceSettings settings) {
  return [vocabulary = std::move(vocabulary), settings = std::move(settings)](std::string_view word,
                                                                              TokenIds& ids) {
    const size_t before = ids.size();
    size_t characters = 0;
    unicode::for_each_character(word, [&](char32_t /*code*/) { ++characters; });
    const bool is_short = characters <= settings.max_word_characters;
    for (std::string_view prefix; !word.empty(); prefix = settings.prefix) {
      const auto match = is_short ? vocabulary->longest_match(prefix, word) : std::nullopt;
      if (!match) {
        ids.resize(before);
        ids.push_back(settings.unknown);
        return;
      }
      ids.push_back(match->id);
      word.remove_prefix(match->bytes);
    }
  };
}

WordModel byte_pair_encoding(SharedVocabulary vocabulary, BytePairSettings settings) {
  return BytePairs(std::move(vocabulary), std::move(settings));
}

WordModel unigram(SharedVocabulary vocabulary, std::vector<double> scores, TokenId unknown) {
  return Unigram(std::move(vocabulary), std::move(scores), unknown);
}

}  // namespace runoff
