// A tokenizer.json, a zero byte, and a text for it.
#include <algorithm>

#include "fuzz/seeded.h"
#include "workload/small_tokenizers.h"
#include "workload/text/tokenizer.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  const std::string sample = "aaa bc  Ab [MASK]'s 12\tÉ你e\u0301😀 \r\n";
  return {small_word_piece + '\0' + sample, small_byte_pairs + '\0' + sample,
          small_unigram + '\0' + "\1\1\2\1"};
}

void fuzz(Bytes input) {
  const std::string_view whole = as_text(input);
  const std::string_view json = whole.substr(0, whole.find('\0'));
  // Few changes to the file leave it valid, so sound ones get the end of the text too.
  static const std::vector<Tokenizer> sound = {parse_tokenizer(small_word_piece),
                                               parse_tokenizer(small_byte_pairs)};
  const auto check = [](const Tokenizer& tokenizer, std::string_view raw) {
    std::string utf8;
    unicode::for_each_character(raw, [&](char32_t code) { unicode::append(utf8, code); });
    const Encoding encoding = tokenizer.encode(utf8);
    require(unicode::is_valid(tokenizer.normalize(utf8)));
    require(encoding.ids.size() == encoding.types.size());
    require(encoding.ids.size() <= tokenizer.max_tokens.value_or(encoding.ids.size()));
    require(std::ranges::all_of(encoding.ids, [](TokenId id) { return id >= 0; }));
  };
  constexpr size_t text_bytes = 64;
  for (const Tokenizer& tokenizer : sound) {
    check(tokenizer, whole.substr(whole.size() - std::min(whole.size(), text_bytes)));
  }
  check(parse_tokenizer(json), whole.substr(std::min(json.size() + 1, whole.size())));
}

}  // namespace runoff
