// Turns text into the ids that Hugging Face's `tokenizers` gives for the same tokenizer.json.
#pragma once

#include "workload/text/added_tokens.h"
#include "workload/text/normalizers.h"
#include "workload/text/word_models.h"

namespace runoff {

struct Encoding {
  TokenIds ids;
  // One for each id.
  std::vector<int32_t> types;
  bool is_cut_off = false;
};

// The special tokens around a text.
struct Frame {
  Encoding before;
  Encoding after;
  int32_t text_type = 0;

  size_t size() const { return before.ids.size() + after.ids.size(); }
};

struct Padding {
  TokenId id = 0;
  int32_t type = 0;
  bool on_left = false;
};

struct Tokenizer {
  // Looked for in the text as it is given, and as it is normalised.
  AddedTokens added;
  AddedTokens normalized_added;
  std::vector<Normalizer> normalizers;
  std::vector<Splitter> splitters;
  WordModel model;
  Frame frame;
  Padding padding;
  // With the frame, which it must exceed.
  std::optional<size_t> max_tokens;
  bool cuts_left = false;

  std::string normalize(std::string_view utf8) const;
  // The text must be valid UTF-8. Nothing is remembered between calls.
  Encoding encode(std::string_view utf8) const;
};

// From the content of a tokenizer.json. Throws InputError that names any part which is malformed
// or not implemented.
Tokenizer parse_tokenizer(std::string_view json);

}  // namespace runoff
