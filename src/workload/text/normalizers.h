// A tokenizer's first stage, which evens out the spelling of a text.
#pragma once

#include <functional>

#include "workload/text/unicode.h"

namespace runoff {

// From valid UTF-8 to valid UTF-8.
using Normalizer = std::function<std::string(std::string_view)>;

// Drops invisible characters, and makes every blank a space.
std::string clean_text(std::string_view utf8);
// Sets Chinese characters between spaces, which makes each a word.
std::string space_ideographs(std::string_view utf8);

Normalizer to_form(unicode::Form form);
Normalizer dropping(unicode::Class dropped);
Normalizer stripping(bool left, bool right);
Normalizer prepending(std::string prefix);
// `pattern` may not be empty.
Normalizer replacing(std::string pattern, std::string content);
// Each run of two spaces or more.
Normalizer replacing_space_runs(std::string content);

// SentencePiece's table of replacements, from its base64 form. Throws InputError if it is damaged.
Normalizer character_map(std::string_view base64);

}  // namespace runoff
