// How deep JSON is nested, without parsing it.
#pragma once

#include <string_view>

namespace runoff {

// The JSON library's own hook for this takes time quadratic in the length of an array of objects.
inline bool is_nested_past(std::string_view json, int max_depth) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > max_depth) {
      return true;
    }
  }
  return false;
}

}  // namespace runoff
