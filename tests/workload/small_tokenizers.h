// A tokenizer.json of each kind, small enough to read.
#pragma once

#include <string>

namespace runoff {

inline const std::string small_word_piece = R"({
  "added_tokens": [{"content": "[PAD]"}, {"content": "[MASK]", "lstrip": true},
                   {"content": "Ab", "normalized": true, "single_word": true, "rstrip": true}],
  "normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"},
  "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
  "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9,
            "vocab": {"[UNK]": 0, "[PAD]": 1, "[CLS]": 2, "[SEP]": 3, "a": 4, "b": 5, "##c": 6}}})";

inline const std::string small_byte_pairs = R"({
  "truncation": {"max_length": 9, "direction": "Left"},
  "normalizer": {"type": "NFC"},
  "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits"},
                    {"type": "ByteLevel", "add_prefix_space": true}]},
  "post_processor": {"type": "TemplateProcessing", "special_tokens": {"s": {"ids": [7]}}, "single":
      [{"SpecialToken": {"id": "s", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 1}}]},
  "model": {"unk_token": "?", "byte_fallback": true, "merges": ["a a", ["Ġ", "aa"]],
            "vocab": {"a": 0, "Ġ": 1, "aa": 2, "Ġaa": 3, "?": 4, "<0x62>": 5}}})";

// Its character map turns the byte 1 into "a".
inline const std::string small_unigram = R"({
  "normalizer": {"type": "Sequence", "normalizers": [
      {"type": "Precompiled", "precompiled_charsmap": "EAAAAAAAAAABDQAAAAAAgAAAAABhAA=="},
      {"type": "Strip", "strip_right": true},
      {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]},
  "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
  "model": {"unk_id": 0, "vocab": [["<unk>", 0], ["▁", -1], ["a", -2], ["▁a", -4], ["aa", -3]]}})";

}  // namespace runoff
