// UTF-8, and the classes of characters that tokenizers tell apart.
#pragma once

#include <string>
#include <string_view>

namespace runoff::unicode {

inline constexpr char32_t replacement = 0xFFFD;

struct Character {
  char32_t code;
  size_t bytes;
};

// A byte that starts no valid character is read as `replacement`. `at` must lie in the text.
Character character_at(std::string_view utf8, size_t at);
// The one that ends at `end`, which is above 0.
Character character_before(std::string_view utf8, size_t end);
bool is_valid(std::string_view utf8);
void append(std::string& utf8, char32_t code);

template <class Visit>
void for_each_character(std::string_view utf8, Visit visit) {
  for (size_t at = 0; at < utf8.size();) {
    const Character character = character_at(utf8, at);
    visit(character.code);
    at += character.bytes;
  }
}

using Class = bool (*)(char32_t);

bool is_space(char32_t code);
bool is_letter(char32_t code);
bool is_number(char32_t code);
bool is_mark(char32_t code);
bool is_nonspacing_mark(char32_t code);
// With ASCII's symbols.
bool is_punctuation(char32_t code);
// Control, format and private-use characters.
bool is_invisible(char32_t code);
// As \w in a regular expression.
bool is_word(char32_t code);

// Where the run of such characters ends that starts at `at`.
size_t run_end(std::string_view utf8, size_t at, Class belongs);
// Where the one starts that ends at `end`.
size_t run_start(std::string_view utf8, size_t end, Class belongs);
// Where the grapheme cluster ends that starts at `at`.
size_t cluster_end(std::string_view utf8, size_t at);

// The last is NFKC with its case folded, in which ß is ss.
enum class Form { nfc, nfd, nfkc, nfkd, caseless };

std::string normalized(std::string_view utf8, Form form);
// Each character on its own, so a final sigma is not special.
std::string lowered(std::string_view utf8);

}  // namespace runoff::unicode
