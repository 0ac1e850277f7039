#include "workload/text/splitters.h"

#include <array>

#include "base/text.h"
#include "workload/text/unicode.h"

namespace runoff {
namespace {

using unicode::character_at;
using unicode::is_letter;
using unicode::is_number;
using unicode::is_space;
using unicode::run_end;

// The patterns are written out as functions below, since std::regex knows no Unicode classes.
constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
constexpr std::string_view gpt4_pattern =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|)"
    R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view qwen_pattern =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|)"
    R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

enum class Spaces { kept, dropped };

// `word_bytes` measures the word at the front of a text, and never answers 0.
template <class WordBytes>
void cut(std::string_view rest, Spaces spaces, Words& words, WordBytes word_bytes) {
  while (true) {
    rest.remove_prefix(spaces == Spaces::dropped ? run_end(rest, 0, is_space) : 0);
    if (rest.empty()) {
      return;
    }
    words.emplace_back(rest.substr(0, word_bytes(rest)));
    rest.remove_prefix(words.back().size());
  }
}

bool is_symbol(char32_t code) {
  return !is_space(code) && !is_letter(code) && !is_number(code);
}

bool is_line_break(char32_t code) {
  return code == '\r' || code == '\n';
}

size_t contraction_bytes(std::string_view rest) {
  for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (rest.starts_with(ending)) {
      return ending.size();
    }
  }
  return 0;
}

size_t any_case_contraction_bytes(std::string_view rest) {
  constexpr std::string_view long_s = "'\u017F";
  return rest.starts_with(long_s) ? long_s.size() : contraction_bytes(lower(rest.substr(0, 3)));
}

// A run of `belongs`, perhaps after one space; 0 if there is none.
size_t spaced_run_bytes(std::string_view rest, unicode::Class belongs) {
  const size_t start = rest.starts_with(' ') ? 1 : 0;
  const size_t end = run_end(rest, start, belongs);
  return end > start ? end : 0;
}

// The last of several blanks is left to the word that follows.
size_t blank_bytes(std::string_view rest) {
  const size_t end = run_end(rest, 0, is_space);
  const size_t last = end - unicode::character_before(rest, end).bytes;
  return end < rest.size() && last > 0 ? last : end;
}

size_t gpt2_word_bytes(std::string_view rest) {
  if (const size_t bytes = contraction_bytes(rest)) {
    return bytes;
  }
  for (const unicode::Class belongs : {is_letter, is_number, is_symbol}) {
    if (const size_t bytes = spaced_run_bytes(rest, belongs)) {
      return bytes;
    }
  }
  return blank_bytes(rest);
}

size_t gpt4_word_bytes(std::string_view rest, int most_digits) {
  if (const size_t bytes = any_case_contraction_bytes(rest)) {
    return bytes;
  }
  const unicode::Character first = character_at(rest, 0);
  if (is_number(first.code)) {
    size_t end = 0;
    while (most_digits-- > 0 && end < rest.size() && is_number(character_at(rest, end).code)) {
      end += character_at(rest, end).bytes;
    }
    return end;
  }
  const size_t start = is_letter(first.code) || is_line_break(first.code) ? 0 : first.bytes;
  if (const size_t end = run_end(rest, start, is_letter); end > start) {
    return end;
  }
  if (const size_t bytes = spaced_run_bytes(rest, is_symbol)) {
    return run_end(rest, bytes, is_line_break);
  }
  const size_t last_break = rest.substr(0, run_end(rest, 0, is_space)).find_last_of("\r\n");
  return last_break == std::string_view::npos ? blank_bytes(rest) : last_break + 1;
}

// A byte that prints in Latin-1 stands for itself. The others are numbered from 256.
constexpr std::array<char32_t, 256> byte_letters = [] {
  std::array<char32_t, 256> letters{};
  char32_t spare = 256;
  for (char32_t byte = 0; byte < letters.size(); ++byte) {
    const bool prints = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    letters[byte] = prints ? byte : spare++;
  }
  return letters;
}();

std::string spell_bytes(std::string_view word) {
  std::string spelled;
  for (const char byte : word) {
    unicode::append(spelled, byte_letters[static_cast<unsigned char>(byte)]);
  }
  return spelled;
}

}  // namespace

void split_at_spaces(const Passage& passage, Words& words) {
  cut(passage.text, Spaces::dropped, words, [](std::string_view rest) {
    return run_end(rest, 0, [](char32_t code) { return !is_space(code); });
  });
}

void split_like_bert(const Passage& passage, Words& words) {
  cut(passage.text, Spaces::dropped, words, [](std::string_view rest) {
    const size_t end = run_end(
        rest, 0, [](char32_t code) { return !is_space(code) && !unicode::is_punctuation(code); });
    return end > 0 ? end : character_at(rest, 0).bytes;
  });
}

void split_words_from_symbols(const Passage& passage, Words& words) {
  cut(passage.text, Spaces::dropped, words, [](std::string_view rest) {
    if (const size_t end = run_end(rest, 0, unicode::is_word)) {
      return end;
    }
    return run_end(rest, 0,
                   [](char32_t code) { return !is_space(code) && !unicode::is_word(code); });
  });
}

Splitter digit_splitter(bool each_alone) {
  return [each_alone](const Passage& passage, Words& words) {
    cut(passage.text, Spaces::kept, words, [&](std::string_view rest) {
      if (const size_t end = run_end(rest, 0, [](char32_t code) { return !is_number(code); })) {
        return end;
      }
      return each_alone ? character_at(rest, 0).bytes : run_end(rest, 0, is_number);
    });
  };
}

Splitter byte_level_splitter(bool adds_space, bool uses_pattern) {
  return [adds_space, uses_pattern](const Passage& passage, Words& words) {
    std::string whole = adds_space && !passage.text.starts_with(' ') ? " " : "";
    whole += passage.text;
    const size_t first = words.size();
    cut(whole, Spaces::kept, words,
        [&](std::string_view rest) { return uses_pattern ? gpt2_word_bytes(rest) : rest.size(); });
    for (size_t index = first; index < words.size(); ++index) {
      words[index] = spell_bytes(words[index]);
    }
  };
}

Splitter pattern_splitter(std::string_view pattern) {
  if (pattern == gpt2_pattern) {
    return [](const Passage& passage, Words& words) {
      cut(passage.text, Spaces::kept, words, gpt2_word_bytes);
    };
  }
  if (pattern != gpt4_pattern && pattern != qwen_pattern) {
    return {};
  }
  return [most_digits = pattern == gpt4_pattern ? 3 : 1](const Passage& passage, Words& words) {
    cut(passage.text, Spaces::kept, words,
        [&](std::string_view rest) { return gpt4_word_bytes(rest, most_digits); });
  };
}

void Metaspace::operator()(const Passage& passage, Words& words) const {
  std::string marked = join(split(passage.text, ' '), mark);
  const bool prepends =
      prepend == Prepend::always || (prepend == Prepend::first && passage.starts_line);
  if (prepends && !marked.starts_with(mark)) {
    marked.insert(0, mark);
  }
  cut(marked, Spaces::kept, words,
      [&](std::string_view rest) { return splits ? rest.find(mark, 1) : rest.size(); });
}

}  // namespace runoff
