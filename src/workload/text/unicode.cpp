#include "workload/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/error.h"

namespace runoff::unicode {
namespace {

constexpr char32_t ascii_end = 0x80;
constexpr size_t longest_character = 4;

const utf8proc_uint8_t* bytes_of(std::string_view utf8) {
  return reinterpret_cast<const utf8proc_uint8_t*>(utf8.data());
}

bool is_ascii(std::string_view utf8) {
  return std::ranges::all_of(utf8, [](unsigned char byte) { return byte < ascii_end; });
}

bool within(char32_t code, char32_t first, char32_t last) {
  return code >= first && code <= last;
}

bool has_category(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= first && category <= last;
}

// Symbols by their category, and yet alphabetic.
bool is_enclosed_letter(char32_t code) {
  return within(code, 0x24B6, 0x24E9) || within(code, 0x1F130, 0x1F149) ||
         within(code, 0x1F150, 0x1F169) || within(code, 0x1F170, 0x1F189);
}

}  // namespace

Character character_at(std::string_view utf8, size_t at) {
  if (bytes_of(utf8)[at] < ascii_end) {
    return {bytes_of(utf8)[at], 1};
  }
  const std::string_view rest = utf8.substr(at);
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t bytes = utf8proc_iterate(bytes_of(rest), std::ssize(rest), &code);
  return bytes > 0 ? Character{static_cast<char32_t>(code), static_cast<size_t>(bytes)}
                   : Character{replacement, 1};
}

Character character_before(std::string_view utf8, size_t end) {
  for (size_t bytes = 2; bytes <= std::min(end, longest_character); ++bytes) {
    const Character character = character_at(utf8, end - bytes);
    if (character.bytes == bytes) {
      return character;
    }
  }
  return character_at(utf8.substr(0, end), end - 1);
}

bool is_valid(std::string_view utf8) {
  for (size_t at = 0; at < utf8.size();) {
    const Character character = character_at(utf8, at);
    if (character.code == replacement && character.bytes == 1) {
      return false;
    }
    at += character.bytes;
  }
  return true;
}

void append(std::string& utf8, char32_t code) {
  if (code < ascii_end) {
    utf8 += static_cast<char>(code);
    return;
  }
  std::array<utf8proc_uint8_t, longest_character> bytes{};
  const auto count = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  utf8.append(bytes.begin(), bytes.begin() + count);
}

bool is_space(char32_t code) {
  if (code < ascii_end) {
    return code == ' ' || within(code, '\t', '\r');
  }
  constexpr char32_t next_line = 0x85;
  return code == next_line || has_category(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_letter(char32_t code) {
  return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool is_number(char32_t code) {
  return has_category(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_mark(char32_t code) {
  return has_category(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

bool is_nonspacing_mark(char32_t code) {
  return has_category(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN);
}

bool is_punctuation(char32_t code) {
  return has_category(code, UTF8PROC_CATEGORY_PC,
                      code < ascii_end ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

bool is_invisible(char32_t code) {
  return has_category(code, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool is_word(char32_t code) {
  const bool is_joiner = within(code, 0x200C, 0x200D);
  return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         has_category(code, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PC) || is_joiner ||
         is_enclosed_letter(code);
}

size_t run_end(std::string_view utf8, size_t at, Class belongs) {
  while (at < utf8.size()) {
    const Character character = character_at(utf8, at);
    if (!belongs(character.code)) {
      break;
    }
    at += character.bytes;
  }
  return at;
}

size_t run_start(std::string_view utf8, size_t end, Class belongs) {
  while (end > 0) {
    const Character character = character_before(utf8, end);
    if (!belongs(character.code)) {
      break;
    }
    end -= character.bytes;
  }
  return end;
}

size_t cluster_end(std::string_view utf8, size_t at) {
  utf8proc_int32_t state = 0;
  Character last = character_at(utf8, at);
  for (at += last.bytes; at < utf8.size(); at += last.bytes) {
    const Character next = character_at(utf8, at);
    if (utf8proc_grapheme_break_stateful(static_cast<utf8proc_int32_t>(last.code),
                                         static_cast<utf8proc_int32_t>(next.code), &state)) {
      break;
    }
    last = next;
  }
  return at;
}

std::string normalized(std::string_view utf8, Form form) {
  if (is_ascii(utf8)) {
    return form == Form::caseless ? lower(utf8) : std::string(utf8);
  }
  const bool composes = form != Form::nfd && form != Form::nfkd;
  const bool compatible = form != Form::nfc && form != Form::nfd;
  const int options = UTF8PROC_STABLE | (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                      (compatible ? UTF8PROC_COMPAT : 0) |
                      (form == Form::caseless ? UTF8PROC_CASEFOLD : 0);
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t bytes = utf8proc_map(bytes_of(utf8), std::ssize(utf8), &mapped,
                                              static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  if (bytes < 0) {
    throw InputError("the text cannot be normalised: {}", utf8proc_errmsg(bytes));
  }
  return {mapped, mapped + bytes};
}

std::string lowered(std::string_view utf8) {
  if (is_ascii(utf8)) {
    return lower(utf8);
  }
  // The one character whose lower case is two.
  constexpr char32_t dotted_capital_i = 0x130;
  std::string out;
  for_each_character(utf8, [&](char32_t code) {
    if (code == dotted_capital_i) {
      out += "i\u0307";
    } else {
      append(out, static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code))));
    }
  });
  return out;
}

}  // namespace runoff::unicode
