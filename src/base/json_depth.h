// How deep and how wide JSON is, without parsing it.
#pragma once

#include <string_view>
#include <vector>

namespace runoff {

// Whether `test` holds for a character outside the strings.
template <class Test>
bool any_unquoted(std::string_view json, Test test) {
  bool quoted = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (test(letter)) {
      return true;
    }
  }
  return false;
}

// The JSON library's own hook for this takes time quadratic in the length of an array of objects.
inline bool is_nested_past(std::string_view json, int max_depth) {
  int depth = 0;
  return any_unquoted(json, [&](char letter) {
    depth -= letter == ']' || letter == '}' ? 1 : 0;
    return (letter == '[' || letter == '{') && ++depth > max_depth;
  });
}

// Check the depth first.
inline bool has_object_past(std::string_view json, size_t max_members) {
  std::vector<size_t> members = {0};
  return any_unquoted(json, [&](char letter) {
    if (letter == '{') {
      members.push_back(0);
    } else if (letter == '}' && members.size() > 1) {
      members.pop_back();
    }
    return letter == ':' && ++members.back() > max_members;
  });
}

}  // namespace runoff
