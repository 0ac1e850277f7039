// A tokenizer's second stage, which cuts a text into words. Hugging Face calls it a pre-tokenizer.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace runoff {

using Words = std::vector<std::string>;

struct Passage {
  // Valid UTF-8, and not empty.
  std::string_view text;
  bool starts_line = false;
};

// Appends the passage's words, none of which is empty.
using Splitter = std::function<void(const Passage&, Words&)>;

void split_at_spaces(const Passage& passage, Words& words);
// And each punctuation mark is a word.
void split_like_bert(const Passage& passage, Words& words);
// Runs of word characters, and runs of other visible ones.
void split_words_from_symbols(const Passage& passage, Words& words);

Splitter digit_splitter(bool each_alone);

// GPT-2's: splits by its pattern, and then spells each byte as a printable character.
Splitter byte_level_splitter(bool adds_space, bool uses_pattern);

// For the regular expressions of GPT-2, GPT-4 (also Llama 3) and Qwen. Empty for any other.
Splitter pattern_splitter(std::string_view pattern);

// SentencePiece's: a mark stands for each space, and starts a word.
struct Metaspace {
  enum class Prepend { always, first, never };

  std::string mark;
  Prepend prepend = Prepend::always;
  bool splits = true;

  void operator()(const Passage& passage, Words& words) const;
};

}  // namespace runoff
