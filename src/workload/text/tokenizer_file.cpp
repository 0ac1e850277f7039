// Reads a tokenizer.json. What is not implemented is refused, since other ids would be another
// model's input.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "workload/text/tokenizer.h"

namespace runoff {
namespace {

using Json = nlohmann::json;

constexpr int max_nesting = 32;
constexpr size_t max_steps = 32;
constexpr size_t max_inserted_bytes = 64;
constexpr size_t max_frame_tokens = 1024;
constexpr int64_t max_id = int64_t{1} << 30U;

[[noreturn]] void refuse(const std::string& part) {
  throw InputError("runoff does not implement {}; tokenise the text yourself, and give an .npz",
                   one_line(part, 200));
}

// Null stands for an absent member, too.
const Json& member(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

bool flag(const Json& object, const char* key, bool fallback = false) {
  const Json& value = member(object, key);
  return value.is_null() ? fallback : value.get<bool>();
}

std::string word(const Json& object, const char* key, const char* fallback = "") {
  const Json& value = member(object, key);
  return value.is_null() ? fallback : value.get<std::string>();
}

const Json::array_t& list(const Json& value) {
  return value.get_ref<const Json::array_t&>();
}

int32_t count(const Json& value) {
  if (!value.is_number_unsigned() || value.get<uint64_t>() > max_id) {
    throw InputError("an id or a length in it is not a whole number from 0 to {}", max_id);
  }
  return value.get<int32_t>();
}

std::string inserted(const Json& step, const char* key) {
  std::string content = step.at(key).get<std::string>();
  if (content.size() > max_inserted_bytes) {
    throw InputError("a step inserts more than the limit of {} bytes", max_inserted_bytes);
  }
  return content;
}

// A stage is nothing, one step, or a sequence of stages under `key`.
void list_steps(const Json& stage, const char* key, std::vector<const Json*>& steps) {
  if (word(stage, "type") == "Sequence") {
    for (const Json& inner : list(stage.at(key))) {
      list_steps(inner, key, steps);
    }
  } else if (!stage.is_null()) {
    steps.push_back(&stage);
  }
  if (steps.size() > max_steps) {
    throw InputError("it has more than the limit of {} {}", max_steps, key);
  }
}

std::vector<const Json*> steps_of(const Json& stage, const char* key) {
  std::vector<const Json*> steps;
  list_steps(stage, key, steps);
  return steps;
}

void add_bert_normalizers(const Json& step, std::vector<Normalizer>& normalizers) {
  const bool lowers = flag(step, "lowercase", true);
  if (flag(step, "clean_text", true)) {
    normalizers.emplace_back(clean_text);
  }
  if (flag(step, "handle_chinese_chars", true)) {
    normalizers.emplace_back(space_ideographs);
  }
  if (flag(step, "strip_accents", lowers)) {
    normalizers.push_back(to_form(unicode::Form::nfd));
    normalizers.push_back(dropping(unicode::is_nonspacing_mark));
  }
  if (lowers) {
    normalizers.emplace_back(unicode::lowered);
  }
}

Normalizer read_replacement(const Json& step) {
  const Json& pattern = step.at("pattern");
  if (!word(pattern, "String").empty()) {
    return replacing(word(pattern, "String"), inserted(step, "content"));
  }
  if (word(pattern, "Regex") != " {2,}") {
    refuse(text("the normalizer Replace with the pattern \"{}\"", word(pattern, "Regex")));
  }
  return replacing_space_runs(inserted(step, "content"));
}

Normalizer read_normalizer(const Json& step) {
  static const std::map<std::string, Normalizer> plain = {
      {"NFC", to_form(unicode::Form::nfc)},   {"NFD", to_form(unicode::Form::nfd)},
      {"NFKC", to_form(unicode::Form::nfkc)}, {"NFKD", to_form(unicode::Form::nfkd)},
      {"Lowercase", unicode::lowered},        {"StripAccents", dropping(unicode::is_mark)}};
  const std::string type = word(step, "type");
  if (plain.contains(type)) {
    return plain.at(type);
  }
  if (type == "Strip") {
    return stripping(flag(step, "strip_left"), flag(step, "strip_right"));
  }
  if (type == "Prepend") {
    return prepending(inserted(step, "prepend"));
  }
  if (type == "Replace") {
    return read_replacement(step);
  }
  if (type == "Precompiled") {
    return character_map(word(step, "precompiled_charsmap"));
  }
  refuse(text("the normalizer \"{}\"", type));
}

Splitter read_metaspace(const Json& step, const Tokenizer& so_far) {
  Metaspace metaspace{.mark = word(step, "replacement"), .splits = flag(step, "split", true)};
  const std::string& mark = metaspace.mark;
  if (mark.empty() || unicode::character_at(mark, 0).bytes != mark.size()) {
    throw InputError("the replacement of its Metaspace is not one character");
  }
  const std::string scheme = word(step, "prepend_scheme", "always");
  // After another step, telling what came first would take each character's origin.
  const bool is_first_step = so_far.normalizers.empty() && so_far.splitters.empty();
  if (scheme == "never" || !flag(step, "add_prefix_space", true)) {
    metaspace.prepend = Metaspace::Prepend::never;
  } else if (scheme == "first" && is_first_step) {
    metaspace.prepend = Metaspace::Prepend::first;
  } else if (scheme != "always") {
    refuse(text("Metaspace with the prepend_scheme \"{}\" in this place", scheme));
  }
  return metaspace;
}

Splitter read_split(const Json& step) {
  const Json& pattern = step.at("pattern");
  Splitter splitter = pattern_splitter(word(pattern, "Regex"));
  if (!splitter || word(step, "behavior") != "Isolated" || flag(step, "invert")) {
    refuse(text("the pre-tokenizer Split ({}) with the pattern \"{}{}\"", word(step, "behavior"),
                word(pattern, "Regex"), word(pattern, "String")));
  }
  return splitter;
}

Splitter read_splitter(const Json& step, const Tokenizer& so_far, bool is_last) {
  static const std::map<std::string, Splitter> plain = {{"BertPreTokenizer", split_like_bert},
                                                        {"Whitespace", split_words_from_symbols},
                                                        {"WhitespaceSplit", split_at_spaces}};
  const std::string type = word(step, "type");
  if (plain.contains(type)) {
    return plain.at(type);
  }
  if (type == "Digits") {
    return digit_splitter(flag(step, "individual_digits"));
  }
  if (type == "Metaspace") {
    return read_metaspace(step, so_far);
  }
  if (type == "Split") {
    return read_split(step);
  }
  if (type != "ByteLevel") {
    refuse(text("the pre-tokenizer \"{}\"", type));
  }
  if (!is_last) {
    refuse("a pre-tokenizer after ByteLevel");
  }
  return byte_level_splitter(flag(step, "add_prefix_space"), flag(step, "use_regex", true));
}

// Older files leave the type to be told from the members.
std::string model_type(const Json& model) {
  const char* evident = model.contains("merges")                     ? "BPE"
                        : model.contains("max_input_chars_per_word") ? "WordPiece"
                        : member(model, "vocab").is_array()          ? "Unigram"
                                                                     : "WordLevel";
  return word(model, "type", evident);
}

SharedVocabulary read_vocabulary(const Json& model) {
  const Json& vocab = model.at("vocab");
  std::vector<Token> tokens;
  tokens.reserve(vocab.size());
  if (model_type(model) == "Unigram") {
    for (const Json& entry : list(vocab)) {
      tokens.push_back({entry.at(0).get<std::string>(), static_cast<TokenId>(tokens.size())});
    }
  } else {
    for (const auto& [content, id] : vocab.get_ref<const Json::object_t&>()) {
      tokens.push_back({content, count(id)});
    }
  }
  return std::make_shared<const Vocabulary>(std::move(tokens));
}

TokenId id_of(const Vocabulary& vocabulary, const std::string& content) {
  const std::optional<TokenId> id = vocabulary.find(content);
  if (!id) {
    throw InputError("it uses the token \"{}\", which its vocabulary lacks", one_line(content, 40));
  }
  return *id;
}

// As "a b", or as ["a", "b"].
Merge read_merge(const Json& entry, const Vocabulary& vocabulary) {
  const std::vector<std::string> pair = entry.is_string() ? split(entry.get<std::string>(), ' ')
                                                          : entry.get<std::vector<std::string>>();
  if (pair.size() != 2) {
    throw InputError("one of its merges is not a pair of tokens");
  }
  return {id_of(vocabulary, pair[0]), id_of(vocabulary, pair[1]),
          id_of(vocabulary, pair[0] + pair[1])};
}

WordModel read_byte_pairs(const Json& model, const SharedVocabulary& vocabulary) {
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!word(model, key).empty()) {
      refuse(text("BPE with {}", key));
    }
  }
  if (const Json& dropout = member(model, "dropout"); !dropout.is_null() && dropout != 0) {
    refuse("BPE with dropout");
  }
  BytePairSettings settings{.fuses_unknown = flag(model, "fuse_unk"),
                            .falls_back_to_bytes = flag(model, "byte_fallback"),
                            .prefers_whole_words = flag(model, "ignore_merges")};
  if (!word(model, "unk_token").empty()) {
    settings.unknown = id_of(*vocabulary, word(model, "unk_token"));
  }
  for (const Json& entry : list(model.at("merges"))) {
    settings.merges.push_back(read_merge(entry, *vocabulary));
  }
  return byte_pair_encoding(vocabulary, std::move(settings));
}

WordModel read_unigram(const Json& model, const SharedVocabulary& vocabulary) {
  if (flag(model, "byte_fallback")) {
    refuse("Unigram with byte_fallback");
  }
  if (member(model, "unk_id").is_null()) {
    refuse("Unigram without unk_id");
  }
  std::vector<double> scores;
  for (const Json& entry : list(model.at("vocab"))) {
    scores.push_back(entry.at(1).get<double>());
  }
  const TokenId unknown = count(model.at("unk_id"));
  if (unknown >= std::ssize(scores)) {
    throw InputError("its unk_id lies past its vocabulary");
  }
  return unigram(vocabulary, std::move(scores), unknown);
}

WordModel read_model(const Json& model, const SharedVocabulary& vocabulary) {
  const std::string type = model_type(model);
  if (type == "BPE") {
    return read_byte_pairs(model, vocabulary);
  }
  if (type == "Unigram") {
    return read_unigram(model, vocabulary);
  }
  if (type != "WordPiece") {
    refuse(text("the model \"{}\"", type));
  }
  return word_piece(vocabulary, {id_of(*vocabulary, word(model, "unk_token")),
                                 word(model, "continuing_subword_prefix"),
                                 static_cast<size_t>(count(model.at("max_input_chars_per_word")))});
}

// Like Hugging Face, it numbers them anew: the vocabulary's id, or else the next past its end.
std::map<std::string, TokenId> read_added_tokens(const Json& file, const Vocabulary& vocabulary,
                                                 Tokenizer& tokenizer) {
  std::map<std::string, TokenId> ids;
  const Json& entries = member(file, "added_tokens");
  if (entries.is_null()) {
    return ids;
  }
  auto next_id = static_cast<TokenId>(file.at("model").at("vocab").size());
  std::vector<AddedToken> as_given;
  std::vector<AddedToken> as_normalized;
  for (const Json& entry : list(entries)) {
    const std::string content = word(entry, "content");
    if (content.empty()) {
      continue;
    }
    if (!ids.contains(content)) {
      const std::optional<TokenId> known = vocabulary.find(content);
      ids[content] = known ? *known : next_id++;
    }
    const bool is_normalized = flag(entry, "normalized");
    (is_normalized ? as_normalized : as_given)
        .push_back({.token = {is_normalized ? tokenizer.normalize(content) : content, ids[content]},
                    .stands_alone = flag(entry, "single_word"),
                    .strips_left = flag(entry, "lstrip"),
                    .strips_right = flag(entry, "rstrip")});
  }
  tokenizer.added = AddedTokens(std::move(as_given));
  tokenizer.normalized_added = AddedTokens(std::move(as_normalized));
  return ids;
}

Frame read_template(const Json& step) {
  Frame frame;
  int texts = 0;
  for (const Json& piece : list(step.at("single"))) {
    if (piece.contains("Sequence")) {
      frame.text_type = count(piece.at("Sequence").at("type_id"));
      ++texts;
      continue;
    }
    const Json& special = piece.at("SpecialToken");
    Encoding& side = texts == 0 ? frame.before : frame.after;
    for (const Json& id : list(step.at("special_tokens").at(word(special, "id")).at("ids"))) {
      side.ids.push_back(count(id));
      side.types.push_back(count(special.at("type_id")));
    }
    if (frame.size() > max_frame_tokens) {
      throw InputError("its template adds more than the limit of {} tokens", max_frame_tokens);
    }
  }
  if (texts != 1) {
    refuse("a template that does not hold the text exactly once");
  }
  return frame;
}

Frame read_frame(const Json& stage) {
  std::vector<const Json*> steps = steps_of(stage, "processors");
  // It changes only the offsets of tokens.
  std::erase_if(steps, [](const Json* step) { return word(*step, "type") == "ByteLevel"; });
  if (steps.empty()) {
    return {};
  }
  if (steps.size() > 1) {
    refuse("several post-processors that add tokens");
  }
  const Json& step = *steps[0];
  const std::string type = word(step, "type");
  if (type == "TemplateProcessing") {
    return read_template(step);
  }
  if (type != "BertProcessing" && type != "RobertaProcessing") {
    refuse(text("the post-processor \"{}\"", type));
  }
  return {.before = {{count(step.at("cls").at(1))}, {0}},
          .after = {{count(step.at("sep").at(1))}, {0}}};
}

// Most files state none, and leave it to a token's usual name.
Padding read_padding(const Json& padding, const std::map<std::string, TokenId>& added) {
  if (!padding.is_null()) {
    return {count(padding.at("pad_id")), count(padding.at("pad_type_id")),
            word(padding, "direction") == "Left"};
  }
  for (const char* name : {"[PAD]", "<pad>", "<|pad|>", "<|endoftext|>", "</s>"}) {
    if (added.contains(name)) {
      return {.id = added.at(name)};
    }
  }
  return {};
}

void read_truncation(const Json& truncation, Tokenizer& tokenizer) {
  if (truncation.is_null()) {
    return;
  }
  const size_t max_tokens = count(truncation.at("max_length"));
  if (max_tokens <= tokenizer.frame.size()) {
    throw InputError("its max_length of {} leaves no room for text", max_tokens);
  }
  tokenizer.max_tokens = max_tokens;
  tokenizer.cuts_left = word(truncation, "direction") == "Left";
}

Tokenizer read_tokenizer(const Json& file) {
  if (!member(file, "model").contains("vocab")) {
    throw InputError(
        "it holds no model with a vocabulary; give the tokenizer.json, not vocab.json or "
        "tokenizer_config.json");
  }
  Tokenizer tokenizer;
  for (const Json* step : steps_of(member(file, "normalizer"), "normalizers")) {
    if (word(*step, "type") == "BertNormalizer") {
      add_bert_normalizers(*step, tokenizer.normalizers);
    } else {
      tokenizer.normalizers.push_back(read_normalizer(*step));
    }
  }
  const auto splitters = steps_of(member(file, "pre_tokenizer"), "pretokenizers");
  for (const Json* step : splitters) {
    tokenizer.splitters.push_back(read_splitter(*step, tokenizer, step == splitters.back()));
  }
  const SharedVocabulary vocabulary = read_vocabulary(file.at("model"));
  tokenizer.model = read_model(file.at("model"), vocabulary);
  tokenizer.frame = read_frame(member(file, "post_processor"));
  const auto added = read_added_tokens(file, *vocabulary, tokenizer);
  tokenizer.padding = read_padding(member(file, "padding"), added);
  read_truncation(member(file, "truncation"), tokenizer);
  return tokenizer;
}

// Ahead of the parser, whose own callback for this takes quadratic time over a vocabulary.
void check_nesting(std::string_view json) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > max_nesting) {
      throw InputError("it is nested deeper than the limit of {}", max_nesting);
    }
  }
}

}  // namespace

Tokenizer parse_tokenizer(std::string_view json) {
  try {
    check_nesting(json);
    return read_tokenizer(Json::parse(json));
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw InputError("the tokenizer is not a valid tokenizer.json: {}",
                     one_line(reason.substr(reason.find(']') + 1), 200));
  } catch (const InputError& error) {
    throw InputError("the tokenizer: {}", error.what());
  }
}

}  // namespace runoff
