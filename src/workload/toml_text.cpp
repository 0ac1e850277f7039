#include "workload/toml_text.h"

#include "base/error.h"

namespace runoff {
namespace {

// The parser recurses once for each part of a dotted key.
constexpr int64_t max_dots_in_key = 64;

void require_shallow_keys(std::string_view toml, const std::string& name) {
  int64_t dots = 0;
  char quote = 0;
  for (size_t at = 0; at < toml.size(); ++at) {
    const char letter = toml[at];
    if (letter == '\n' || (quote == 0 && (letter == ',' || letter == '='))) {
      dots = 0;
      quote = 0;
    } else if (quote != 0) {
      at += quote == '"' && letter == '\\' ? 1 : 0;
      quote = letter == quote ? '\0' : quote;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if (letter == '#') {
      at = std::min(toml.find('\n', at), toml.size()) - 1;
    } else if (letter == '.' && ++dots > max_dots_in_key) {
      throw InputError("{} has a key of more than {} parts", name, max_dots_in_key);
    }
  }
}

}  // namespace

toml::table parse_toml(std::string_view toml, const std::string& name, const char* example) {
  require_shallow_keys(toml, name);
  try {
    return toml::parse(toml);
  } catch (const toml::parse_error& error) {
    throw InputError("{}, line {}: {}; it must be TOML in UTF-8, as in {}", name,
                     error.source().begin.line, one_line(error.description(), 200), example);
  }
}

std::optional<std::string> plain_toml_value(const toml::node& node) {
  if (const auto* words = node.as_string()) {
    return words->get();
  }
  if (const auto* whole = node.as_integer()) {
    return text("{}", whole->get());
  }
  if (const auto* number = node.as_floating_point()) {
    return text("{}", number->get());
  }
  if (const auto* truth = node.as_boolean()) {
    return text("{}", truth->get());
  }
  return std::nullopt;
}

}  // namespace runoff
