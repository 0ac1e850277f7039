#include "workload/text/tokenizer.h"

#include "base/error.h"

namespace runoff {
namespace {

// Replacements can feed on each other.
constexpr size_t max_normalized_bytes = size_t{16} << 20U;

void encode_words(const Tokenizer& tokenizer, const Passage& passage, TokenIds& ids) {
  Words words = {std::string(passage.text)};
  for (const Splitter& splitter : tokenizer.splitters) {
    Words finer;
    for (size_t index = 0; index < words.size(); ++index) {
      splitter({words[index], passage.starts_line && index == 0}, finer);
    }
    words = std::move(finer);
  }
  for (const std::string& word : words) {
    tokenizer.model(word, ids);
  }
}

void append(Encoding& encoding, const Encoding& more) {
  encoding.ids.insert(encoding.ids.end(), more.ids.begin(), more.ids.end());
  encoding.types.insert(encoding.types.end(), more.types.begin(), more.types.end());
}

}  // namespace

std::string Tokenizer::normalize(std::string_view utf8) const {
  std::string normalized(utf8);
  for (const Normalizer& normalizer : normalizers) {
    normalized = normalizer(normalized);
    if (normalized.size() > max_normalized_bytes) {
      throw InputError("the tokenizer makes the text longer than the limit of 16 MiB");
    }
  }
  return normalized;
}

Encoding Tokenizer::encode(std::string_view utf8) const {
  Encoding own;
  TokenIds& ids = own.ids;
  added.pick_out({utf8, true}, ids, [&](const Passage& given) {
    const std::string normalized = normalize(given.text);
    normalized_added.pick_out({normalized, given.starts_line}, ids,
                              [&](const Passage& passage) { encode_words(*this, passage, ids); });
  });
  Encoding encoding = frame.before;
  if (max_tokens && ids.size() + frame.size() > *max_tokens) {
    const size_t kept = *max_tokens - frame.size();
    ids.erase(ids.begin(), cuts_left ? ids.end() - static_cast<ptrdiff_t>(kept) : ids.begin());
    ids.resize(kept);
    encoding.is_cut_off = true;
  }
  own.types.assign(ids.size(), frame.text_type);
  append(encoding, own);
  append(encoding, frame.after);
  return encoding;
}

}  // namespace runoff
