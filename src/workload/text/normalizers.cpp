#include "workload/text/normalizers.h"

#include <algorithm>
#include <array>

namespace runoff {
namespace {

// The blocks that BERT counts as Chinese. They are not quite Unicode's.
bool is_ideograph(char32_t code) {
  constexpr auto blocks = std::to_array<std::array<char32_t, 2>>({{0x3400, 0x4DBF},
                                                                  {0x4E00, 0x9FFF},
                                                                  {0xF900, 0xFAFF},
                                                                  {0x20000, 0x2A6DF},
                                                                  {0x2A700, 0x2B81F},
                                                                  {0x2B920, 0x2CEAF},
                                                                  {0x2F800, 0x2FA1F}});
  return code >= blocks[0][0] && std::ranges::any_of(blocks, [&](const auto& block) {
           return code >= block[0] && code <= block[1];
         });
}

// `match_end` tells how far a match reaches that starts with `start`.
template <class MatchEnd>
std::string replace_all(std::string_view utf8, std::string_view start, std::string_view content,
                        MatchEnd match_end) {
  std::string out;
  size_t done = 0;
  for (size_t at = utf8.find(start); at != std::string_view::npos; at = utf8.find(start, done)) {
    out += utf8.substr(done, at - done);
    out += content;
    done = match_end(at);
  }
  out += utf8.substr(done);
  return out;
}

}  // namespace

std::string clean_text(std::string_view utf8) {
  std::string out;
  unicode::for_each_character(utf8, [&](char32_t code) {
    const bool stays = code == '\t' || code == '\n' || code == '\r';
    if (stays || (code != unicode::replacement && !unicode::is_invisible(code))) {
      unicode::append(out, unicode::is_space(code) ? U' ' : code);
    }
  });
  return out;
}

std::string space_ideographs(std::string_view utf8) {
  std::string out;
  unicode::for_each_character(utf8, [&](char32_t code) {
    const std::string_view margin = is_ideograph(code) ? " " : "";
    out += margin;
    unicode::append(out, code);
    out += margin;
  });
  return out;
}

Normalizer to_form(unicode::Form form) {
  return [form](std::string_view utf8) { return unicode::normalized(utf8, form); };
}

Normalizer dropping(unicode::Class dropped) {
  return [dropped](std::string_view utf8) {
    std::string out;
    unicode::for_each_character(utf8, [&](char32_t code) {
      if (!dropped(code)) {
        unicode::append(out, code);
      }
    });
    return out;
  };
}

Normalizer stripping(bool left, bool right) {
  return [left, right](std::string_view utf8) {
    utf8.remove_prefix(left ? unicode::run_end(utf8, 0, unicode::is_space) : 0);
    const size_t end = utf8.size();
    return std::string(utf8, 0, right ? unicode::run_start(utf8, end, unicode::is_space) : end);
  };
}

Normalizer prepending(std::string prefix) {
  return [prefix = std::move(prefix)](std::string_view utf8) {
    return utf8.empty() ? std::string() : prefix + std::string(utf8);
  };
}

Normalizer replacing(std::string pattern, std::string content) {
  return [pattern = std::move(pattern), content = std::move(content)](std::string_view utf8) {
    return replace_all(utf8, pattern, content, [&](size_t at) { return at + pattern.size(); });
  };
}

Normalizer replacing_space_runs(std::string content) {
  return [content = std::move(content)](std::string_view utf8) {
    return replace_all(utf8, "  ", content, [&](size_t at) {
      return std::min(utf8.find_first_not_of(' ', at), utf8.size());
    });
  };
}

}  // namespace runoff
