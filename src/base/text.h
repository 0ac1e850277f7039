// Formatting and small string helpers.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runoff {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, with the formatting code compiled once instead of in every file.
template <class... Args>
std::string text(fmt::format_string<Args...> pattern, Args&&... args) {
  return format_arguments(pattern, fmt::make_format_args(args...));
}

std::vector<std::string> split(std::string_view whole, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string trim(std::string_view whole);
std::string lower(std::string_view whole);
bool contains(std::string_view whole, std::string_view part);

// "a", "a and b", "a, b and c".
std::string list_in_words(const std::vector<std::string>& parts);
// "1 heat", "2 heats".
std::string counted(int64_t count, std::string_view noun);

// The one of `words`, which may not be empty, that takes the fewest edits to reach.
std::string nearest_word(std::string_view typed, const std::vector<std::string>& words);

// The whole string as a decimal integer, or nothing.
std::optional<int64_t> parse_integer(std::string_view digits);

// Replaces control characters and broken UTF-8, so that a name from a file cannot drive the
// terminal. Line breaks stay.
std::string printable(std::string_view raw);
// `printable` on a single line of at most `limit` characters.
std::string one_line(std::string_view raw, size_t limit);
// Quoted, if need be, so that a POSIX shell takes it as one word.
std::string shell_word(const std::string& word);
inline constexpr size_t longest_file_name = 40;
// Cut to that, with a hyphen for each run of characters that a file's name should not hold.
std::string safe_file_name(std::string_view words);
// Columns that UTF-8 text takes, counting one for each code point.
size_t display_width(std::string_view utf8);

// Three significant digits and a unit: "21.4 ms", "118 MB". NaN is "-".
std::string format_duration_ms(double milliseconds);
std::string format_bytes(double bytes);

}  // namespace runoff
