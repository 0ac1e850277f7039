// A tokenizer's third stage, which spells a word in the tokens of its vocabulary.
#pragma once

#include <functional>
#include <memory>

#include "workload/text/vocabulary.h"

namespace runoff {

// Appends the tokens of a word, which is valid UTF-8 and not empty.
using WordModel = std::function<void(std::string_view word, TokenIds&)>;
using SharedVocabulary = std::shared_ptr<const Vocabulary>;

struct WordPieceSettings {
  TokenId unknown = 0;
  // Marks the tokens that continue a word.
  std::string prefix;
  size_t max_word_characters = 0;
};

// BERT's: the longest token that fits, again and again.
WordModel word_piece(SharedVocabulary vocabulary, WordPieceSettings settings);

struct Merge {
  TokenId left;
  TokenId right;
  TokenId merged;
};

struct BytePairSettings {
  // Earlier ones come first.
  std::vector<Merge> merges;
  // Without it, unknown characters are dropped.
  std::optional<TokenId> unknown;
  bool fuses_unknown = false;
  // Spells an unknown character in tokens such as <0xE2>.
  bool falls_back_to_bytes = false;
  bool prefers_whole_words = false;
};

// GPT-2's: starts from characters, and joins neighbours in the order of the merges.
WordModel byte_pair_encoding(SharedVocabulary vocabulary, BytePairSettings settings);

// SentencePiece's: the spelling with the best sum of scores. There is a score for each id.
WordModel unigram(SharedVocabulary vocabulary, std::vector<double> scores, TokenId unknown);

}  // namespace runoff
