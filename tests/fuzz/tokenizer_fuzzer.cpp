// A tokenizer.json, a zero byte, and a text for it. Since few changes leave a file valid, a first
// byte other than a brace chooses a sound tokenizer instead.
#include <algorithm>

#include "fuzz/seeded.h"
#include "workload/small_tokenizers.h"
#include "workload/text/tokenizer.h"

namespace runoff {
namespace {

void check(const Tokenizer& tokenizer, std::string_view raw) {
  std::string utf8;
  unicode::for_each_character(raw, [&](char32_t code) { unicode::append(utf8, code); });
  const Encoding encoding = tokenizer.encode(utf8);
  require(unicode::is_valid(tokenizer.normalize(utf8)));
  require(encoding.ids.size() == encoding.types.size());
  require(encoding.ids.size() <= tokenizer.max_tokens.value_or(encoding.ids.size()));
  require(std::ranges::all_of(encoding.ids, [](TokenId id) { return id >= 0; }));
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string sample = "aaa bc  Ab [MASK]'s 12\tÉ你e\u0301😀 \r\n";
  return {small_word_piece + '\0' + "a Ab", small_byte_pairs + '\0' + "aa b",
          small_unigram + '\0' + "\1\1\2\1", "0" + sample, "1" + sample};
}

void fuzz(Bytes input) {
  static const std::vector<Tokenizer> sound = {parse_tokenizer(small_word_piece),
                                               parse_tokenizer(small_byte_pairs)};
  const std::string_view whole = as_text(input);
  if (whole.starts_with('{')) {
    const std::string_view json = whole.substr(0, whole.find('\0'));
    check(parse_tokenizer(json), whole.substr(std::min(json.size() + 1, whole.size())));
  } else if (!whole.empty()) {
    check(sound[static_cast<size_t>(input[0]) % sound.size()], whole.substr(1));
  }
}

}  // namespace runoff
