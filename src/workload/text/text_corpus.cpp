#include "workload/text/text_corpus.h"

#include <algorithm>
#include <span>

#include "os/interrupt.h"
#include "workload/combine.h"
#include "workload/settings_file.h"
#include "workload/shapes.h"
#include "workload/text/tokenizer.h"

namespace runoff {
namespace {

// BERT and most of its kin have no more positions.
constexpr size_t usual_max_tokens = 512;

enum class Role { ids, mask, types, positions };

struct Feed {
  ValueInfo input;
  Role role;

  size_t rank() const { return input.dimensions ? input.dimensions->size() : 2; }
  Shape shape(int64_t rows, int64_t length) const {
    return rank() == 1 ? Shape{length} : Shape{rows, length};
  }
};

// Nothing for an input that the text does not determine.
std::optional<Role> role_of(const ValueInfo& input) {
  const std::string name = lower(input.name);
  const size_t rank = Feed{input, Role::ids}.rank();
  if (rank < 1 || rank > 2 || contains(name, "decoder") || contains(name, "global")) {
    return std::nullopt;
  }
  if (contains(name, "mask")) {
    return Role::mask;
  }
  if (contains(name, "type") || contains(name, "segment")) {
    return Role::types;
  }
  if (contains(name, "position")) {
    return Role::positions;
  }
  const bool holds_ids = contains(name, "ids") || (!is_floating(input.dtype) && rank == 2);
  return holds_ids ? std::optional(Role::ids) : std::nullopt;
}

// The ids come first.
std::vector<Feed> choose_feeds(const std::vector<ValueInfo>& inputs, const std::string& named) {
  std::vector<Feed> feeds;
  std::vector<Feed> companions;
  for (const ValueInfo& input : inputs) {
    const std::optional<Role> role = input.name == named ? Role::ids : role_of(input);
    if (role && *role != Role::ids) {
      companions.push_back({input, *role});
    } else if (role && (named.empty() || input.name == named)) {
      feeds.push_back({input, *role});
    }
  }
  if (feeds.size() > 1) {
    std::erase_if(feeds, [](const Feed& feed) { return !contains(feed.input.name, "input_ids"); });
  }
  if (feeds.size() != 1) {
    throw InputError("cannot tell which of the inputs {} takes the tokens; write NAME=PATH",
                     quoted_names(inputs));
  }
  if (feeds[0].rank() < 1 || feeds[0].rank() > 2) {
    throw InputError("input \"{}\" is {}, but tokens need [batch, sequence]; name another input",
                     feeds[0].input.name, feeds[0].input.describe());
  }
  std::ranges::copy_if(companions, std::back_inserter(feeds),
                       [rank = feeds[0].rank()](const Feed& feed) { return feed.rank() == rank; });
  return feeds;
}

// Of the axis that lies `from_end` before the last.
std::optional<size_t> fixed_size(const std::vector<Feed>& feeds, size_t from_end) {
  for (const Feed& feed : feeds) {
    const auto& dimensions = feed.input.dimensions;
    if (dimensions && from_end < dimensions->size() && dimensions->rbegin()[from_end].known()) {
      return dimensions->rbegin()[from_end].size;
    }
  }
  return std::nullopt;
}

// From lines to the model's inputs.
struct Batcher {
  Tokenizer tokenizer;
  std::vector<Feed> feeds;
  size_t rows = 1;

  std::vector<int32_t> row_of(const Encoding& encoding, Role role, size_t length) const {
    const Padding& padding = tokenizer.padding;
    const int32_t filler = role == Role::ids ? padding.id : role == Role::types ? padding.type : 0;
    std::vector<int32_t> row(length, filler);
    const size_t start = padding.on_left ? length - encoding.ids.size() : 0;
    for (size_t token = 0; token < encoding.ids.size(); ++token) {
      row[start + token] = role == Role::ids     ? encoding.ids[token]
                           : role == Role::types ? encoding.types[token]
                           : role == Role::mask  ? 1
                                                 : static_cast<int32_t>(token);
    }
    return row;
  }

  // The last line also fills the rows that are left over.
  TensorSet batch(std::span<const std::string> lines, size_t length) const {
    std::vector<Encoding> encodings;
    encodings.reserve(lines.size());
    for (const std::string& line : lines) {
      encodings.push_back(tokenizer.encode(line));
    }
    TensorSet tensors;
    for (const Feed& feed : feeds) {
      const DType dtype = feed.input.dtype;
      Tensor tensor(dtype, feed.shape(static_cast<int64_t>(rows), static_cast<int64_t>(length)));
      for (size_t row = 0; row < rows; ++row) {
        const auto values = row_of(encodings[std::min(row, lines.size() - 1)], feed.role, length);
        convert_elements(DType::int32, values.data(), dtype,
                         tensor.data() + row * length * dtype_size(dtype), std::ssize(values));
      }
      tensors.push_back({feed.input.name, tensor});
    }
    return tensors;
  }
};

class TextRequest : public Request {
 public:
  TextRequest(std::shared_ptr<const Batcher> batcher, std::vector<std::string> lines, size_t length)
      : batcher_(std::move(batcher)), lines_(std::move(lines)), length_(length) {}

  Prepared preprocess() override { return {batcher_->batch(lines_, length_)}; }

 private:
  std::shared_ptr<const Batcher> batcher_;
  std::vector<std::string> lines_;
  size_t length_;
};

class TextCorpus : public Corpus {
 public:
  TextCorpus(std::shared_ptr<const Batcher> batcher, std::vector<TextLine> lines,
             std::vector<size_t> lengths)
      : batcher_(std::move(batcher)), lines_(std::move(lines)), lengths_(std::move(lengths)) {}

  size_t size() const override { return lengths_.size(); }
  Content content() const override { return Content::text; }
  std::string name(size_t sample) const override { return batch_name(items(sample)); }

  std::vector<ShapeSpec> shapes(size_t sample) const override {
    std::vector<ShapeSpec> specs;
    specs.reserve(batcher_->feeds.size());
    for (const Feed& feed : batcher_->feeds) {
      specs.push_back({feed.input.name, feed.shape(static_cast<int64_t>(batcher_->rows),
                                                   static_cast<int64_t>(lengths_.at(sample)))});
    }
    return specs;
  }

  std::unique_ptr<Request> open(size_t sample) const override {
    return std::make_unique<TextRequest>(batcher_, gather(sample, &TextLine::content),
                                         lengths_.at(sample));
  }

  std::vector<Item> items(size_t sample) const override { return gather(sample, &TextLine::item); }

 private:
  template <class Field>
  std::vector<Field> gather(size_t sample, Field TextLine::*field) const {
    const size_t end = std::min((sample + 1) * batcher_->rows, lines_.size());
    std::vector<Field> values;
    for (size_t line = sample * batcher_->rows; line < end; ++line) {
      values.push_back(lines_[line].*field);
    }
    return values;
  }

  std::shared_ptr<const Batcher> batcher_;
  std::vector<TextLine> lines_;
  // In tokens, for each sample.
  std::vector<size_t> lengths_;
};

// Returns the option that would allow more.
std::string limit_tokens(Tokenizer& tokenizer, const TextSteps& steps,
                         std::optional<size_t> fixed_length) {
  std::string cure = "--max-tokens sets the limit";
  if (steps.max_tokens) {
    tokenizer.max_tokens = *steps.max_tokens;
  }
  if (fixed_length && *fixed_length <= tokenizer.max_tokens.value_or(*fixed_length)) {
    tokenizer.max_tokens = fixed_length;
    cure = "a dynamic model takes --shape sequence:N";
  }
  if (tokenizer.max_tokens && *tokenizer.max_tokens <= tokenizer.frame.size()) {
    throw InputError("a limit of {} leaves no room for text beside {}; {}",
                     counted(static_cast<int64_t>(*tokenizer.max_tokens), "token"),
                     counted(std::ssize(tokenizer.frame), "special token"), cure);
  }
  return cure;
}

Encoding checked_encoding(const Batcher& batcher, const TextLine& line) {
  const std::string& name = line.item.name;
  if (line.content.size() > max_line_bytes) {
    throw InputError("{} is longer than the limit of 1 MiB; give each text a line", name);
  }
  if (!unicode::is_valid(line.content)) {
    throw InputError("{} is not valid UTF-8; save the text as UTF-8", name);
  }
  Encoding encoding = batcher.tokenizer.encode(line.content);
  if (encoding.ids.empty()) {
    throw InputError("{} gives no token; remove it", name);
  }
  const ValueInfo& input = batcher.feeds[0].input;
  const bool is_wide = dtype_size(input.dtype) >= sizeof(TokenId) && !is_floating(input.dtype);
  for (size_t token = 0; !is_wide && token < encoding.ids.size(); ++token) {
    const TokenId id = encoding.ids[token];
    if (Tensor::of(input.dtype, {}, TokenIds{id}).at<int64_t>(0) != id) {
      throw InputError(
          "input \"{}\" is {}, which cannot hold the token {} of {}; is this the "
          "model's tokenizer?",
          input.name, dtype_name(input.dtype), id, name);
    }
  }
  return encoding;
}

struct LineSurvey {
  // Of the longest line in each batch.
  std::vector<size_t> lengths;
  size_t shortest = std::numeric_limits<size_t>::max();
  int64_t cut_off = 0;
};

LineSurvey survey_lines(const Batcher& batcher, const std::vector<TextLine>& lines) {
  LineSurvey survey{.lengths = std::vector<size_t>(divide_up(lines.size(), batcher.rows))};
  require_within_sample_limit(survey.lengths.size());
  for (size_t line = 0; line < lines.size(); ++line) {
    os::throw_if_interrupted();
    const Encoding encoding = checked_encoding(batcher, lines[line]);
    size_t& longest = survey.lengths[line / batcher.rows];
    longest = std::max(longest, encoding.ids.size());
    survey.shortest = std::min(survey.shortest, encoding.ids.size());
    survey.cut_off += encoding.is_cut_off ? 1 : 0;
  }
  return survey;
}

std::shared_ptr<Batcher> make_batcher(const std::vector<ValueInfo>& inputs,
                                      const std::string& input_name, const TextSteps& steps) {
  auto batcher = std::make_shared<Batcher>();
  batcher->feeds = choose_feeds(inputs, input_name);
  batcher->tokenizer = parse_tokenizer(steps.tokenizer);
  batcher->rows = std::max<size_t>(fixed_size(batcher->feeds, 1).value_or(1), 1);
  return batcher;
}

}  // namespace

std::function<TensorSet(const std::string&)> text_encoder(const std::vector<ValueInfo>& inputs,
                                                          const TextSteps& steps) {
  const std::shared_ptr<Batcher> batcher = make_batcher(inputs, "", steps);
  const std::optional<size_t> fixed_length = fixed_size(batcher->feeds, 0);
  limit_tokens(batcher->tokenizer, steps, fixed_length);
  return [batcher, fixed_length](const std::string& content) {
    const size_t length = checked_encoding(*batcher, {{"the text"}, content}).ids.size();
    return batcher->batch({&content, 1}, fixed_length.value_or(length));
  };
}

std::vector<TextLine> read_lines(const Path& file) {
  const std::string content = read_text_file(file);
  if (content.find('\0') != std::string::npos) {
    throw InputError("{} is not plain text; save it as UTF-8", file.string());
  }
  std::vector<TextLine> lines;
  std::string_view rest = content;
  for (int64_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (line.find_first_not_of(" \t") != std::string_view::npos) {
      lines.push_back({{text("line {}", number)}, std::string(line)});
      require_within_row_limit(lines.size(), file.string());
    }
    rest.remove_prefix(line.size());
    rest.remove_prefix(std::min<size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
  }
  if (lines.empty()) {
    throw InputError("{} holds no text; write one sample on each line", file.string());
  }
  return lines;
}

std::unique_ptr<Corpus> text_corpus(std::vector<TextLine> lines,
                                    const std::vector<ValueInfo>& inputs,
                                    const std::string& input_name, const TextSteps& steps,
                                    std::vector<std::string>& notes) {
  const std::shared_ptr<Batcher> batcher = make_batcher(inputs, input_name, steps);
  const std::optional<size_t> fixed_length = fixed_size(batcher->feeds, 0);
  const std::string cure = limit_tokens(batcher->tokenizer, steps, fixed_length);
  const std::optional<size_t> limit = batcher->tokenizer.max_tokens;

  LineSurvey survey = survey_lines(*batcher, lines);
  const size_t longest = std::ranges::max(survey.lengths);
  if (survey.cut_off > 0) {
    notes.push_back(text("cut off {} of {} at {} tokens; {}", survey.cut_off,
                         counted(std::ssize(lines), "line"), longest, cure));
  } else if (!limit && longest > usual_max_tokens) {
    notes.push_back(text(
        "the longest line has {} tokens; if the model takes fewer, give --max-tokens", longest));
  }
  if (fixed_length) {
    std::ranges::fill(survey.lengths, *fixed_length);
  }
  if ((fixed_length || batcher->rows > 1) && survey.shortest < fixed_length.value_or(longest)) {
    const bool masked = std::ranges::count(batcher->feeds, Role::mask, &Feed::role) > 0;
    notes.push_back(
        text("padding shorter lines to {}{}",
             fixed_length ? text("{} tokens", *fixed_length) : "the batch's longest",
             masked ? "" : "; the model takes no mask, so this can change its answers"));
  }
  note_filled_batch(lines.size(), batcher->rows, "line", notes);
  return std::make_unique<TextCorpus>(batcher, std::move(lines), std::move(survey.lengths));
}

}  // namespace runoff
