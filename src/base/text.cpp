#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace runoff {
namespace {

constexpr std::string_view blanks = " \t\r\n";

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

// Bytes in the harmless character at the front of `rest`, or 0 if there is none.
size_t printable_length(std::string_view rest) {
  const auto lead = static_cast<unsigned char>(rest[0]);
  if (lead < 0x80) {
    return (lead >= 0x20 && lead != 0x7F) || lead == '\n' ? 1 : 0;
  }
  if (lead < 0xC2 || lead > 0xF4) {
    return 0;
  }
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (rest.size() < length || !std::all_of(&rest[1], rest.data() + length, is_continuation)) {
    return 0;
  }
  const auto second = static_cast<unsigned char>(rest[1]);
  const bool c1_control = lead == 0xC2 && second < 0xA0;
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool no_character = (lead == 0xED && second >= 0xA0) || (lead == 0xF4 && second >= 0x90);
  return c1_control || overlong || no_character ? 0 : length;
}

std::string three_digits(double value, std::string_view unit) {
  if (std::isnan(value)) {
    return "-";
  }
  const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return text("{:.{}f} {}", value, decimals, unit);
}

}  // namespace

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::vector<std::string> split(std::string_view whole, char separator) {
  std::vector<std::string> parts;
  for (size_t end = whole.find(separator); end != std::string_view::npos;
       end = whole.find(separator)) {
    parts.emplace_back(whole.substr(0, end));
    whole.remove_prefix(end + 1);
  }
  parts.emplace_back(whole);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t index = 0; index < parts.size(); ++index) {
    joined += index == 0 ? "" : separator;
    joined += parts[index];
  }
  return joined;
}

std::string trim(std::string_view whole) {
  const size_t first = whole.find_first_not_of(blanks);
  if (first == std::string_view::npos) {
    return {};
  }
  return std::string(whole.substr(first, whole.find_last_not_of(blanks) - first + 1));
}

std::string lower(std::string_view whole) {
  std::string lowered(whole);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lowered;
}

bool contains(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

std::string list_in_words(const std::vector<std::string>& parts) {
  if (parts.size() < 2) {
    return join(parts, "");
  }
  return join({parts.begin(), parts.end() - 1}, ", ") + " and " + parts.back();
}

std::string counted(int64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string nearest_word(std::string_view typed, const std::vector<std::string>& words) {
  constexpr size_t longest_compared = 100;
  const auto edits_to = [letters = typed.substr(0, longest_compared)](const std::string& word) {
    // To each beginning of the word, from the letters so far.
    std::vector<size_t> edits(word.size() + 1);
    std::iota(edits.begin(), edits.end(), 0);
    for (const char letter : letters) {
      size_t diagonal = edits[0]++;
      for (size_t at = 0; at < word.size(); ++at) {
        const size_t replaced = diagonal + (word[at] == letter ? 0 : 1);
        diagonal = edits[at + 1];
        edits[at + 1] = std::min({replaced, diagonal + 1, edits[at] + 1});
      }
    }
    return edits.back();
  };
  return std::ranges::min(words, {}, edits_to);
}

std::optional<int64_t> parse_integer(std::string_view digits) {
  int64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    return std::nullopt;
  }
  return value;
}

std::string printable(std::string_view raw) {
  std::string safe;
  while (!raw.empty()) {
    const size_t length = printable_length(raw);
    safe += length == 0 ? "?" : raw.substr(0, length);
    raw.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

std::string one_line(std::string_view raw, size_t limit) {
  std::string spaced;
  for (const char letter : trim(raw)) {
    if (blanks.find(letter) == std::string_view::npos) {
      spaced += letter;
    } else if (spaced.back() != ' ') {
      spaced += ' ';
    }
  }
  std::string line = printable(spaced);
  size_t width = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    if (!is_continuation(line[at]) && ++width > limit) {
      return line.substr(0, at) + "...";
    }
  }
  return line;
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains("_-+=,./:@", std::string(1, letter));
  };
  return !word.empty() && std::ranges::all_of(word, is_plain)
             ? word
             : "'" + join(split(word, '\''), "'\\''") + "'";
}

std::string safe_file_name(std::string_view words) {
  std::string name;
  for (const char letter : one_line(words, longest_file_name)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= 0x80 || std::isalnum(byte) != 0 ||
        (!name.empty() && contains("._@", {&letter, 1}))) {
      name += letter;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  name.erase(name.find_last_not_of("-.") + 1);
  return name.empty() ? "unnamed" : name;
}

size_t display_width(std::string_view utf8) {
  return utf8.size() - static_cast<size_t>(std::ranges::count_if(utf8, is_continuation));
}

std::string format_duration_ms(double milliseconds) {
  if (milliseconds >= 999.5) {
    return three_digits(milliseconds / 1e3, "s");
  }
  if (milliseconds >= 0.9995) {
    return three_digits(milliseconds, "ms");
  }
  if (milliseconds >= 0.9995e-3) {
    return three_digits(milliseconds * 1e3, "µs");
  }
  return three_digits(milliseconds * 1e6, "ns");
}

std::string format_bytes(double bytes) {
  if (bytes >= 999.5e6) {
    return three_digits(bytes / 1e9, "GB");
  }
  if (bytes >= 999.5e3) {
    return three_digits(bytes / 1e6, "MB");
  }
  return bytes < 1e3 ? text("{:.0f} B", bytes) : three_digits(bytes / 1e3, "kB");
}

}  // namespace runoff
