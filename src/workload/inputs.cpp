#include "workload/inputs.h"

#include <algorithm>

#include "os/interrupt.h"
#include "workload/data_files.h"
#include "workload/folders.h"
#include "workload/pictures/picture_corpus.h"
#include "workload/settings_file.h"
#include "workload/sheets/schema.h"
#include "workload/table.h"

namespace runoff {
namespace {

enum class Kind { arrays, pictures, table, text, unknown };

// Tables and text go by extension before pictures go by content, since a text may start with "BM".
Kind kind_of(const Path& file) {
  if (is_array_file(file)) {
    return Kind::arrays;
  }
  if (has_extension(file, {".csv", ".tsv"})) {
    return Kind::table;
  }
  if (has_extension(file, {".txt", ".text"})) {
    return Kind::text;
  }
  return is_picture(file) ? Kind::pictures : Kind::unknown;
}

struct InputFile {
  Path path;
  // As messages call it.
  std::string name;
  // That of its class folder.
  std::string label;
};

class InputReader {
 public:
  InputReader(const WorkloadRequest& request, const std::vector<ValueInfo>& inputs,
              std::vector<std::string>& notes)
      : request_(request), inputs_(inputs), notes_(notes) {}

  SharedCorpus read() {
    for (const std::string& typed : request_.inputs) {
      const DataArgument argument = parse_data_argument(typed, inputs_, Side::inputs);
      if (os::is_folder(argument.path)) {
        add_folder(argument);
      } else {
        add_file(argument);
      }
    }
    for (auto& [target, pictures] : pictures_) {
      require_within_sample_limit(pictures.size());
      parts_.push_back(picture_corpus(std::move(pictures), unfed_inputs(target, "the pictures"),
                                      target, request_.processing, notes_));
    }
    for (auto& [target, lines] : texts_) {
      parts_.push_back(text_corpus(std::move(lines), unfed_inputs(target, "the text"), target,
                                   request_.processing.text, notes_));
    }
    return combine(parts_);
  }

 private:
  bool has_tokenizer() const { return !request_.processing.text.tokenizer.empty(); }
  bool has_one_argument() const { return request_.inputs.size() == 1; }

  std::vector<ValueInfo> unfed_inputs(const std::string& target, std::string_view data) const {
    std::vector<ValueInfo> unfed = inputs_;
    for (const SharedCorpus& part : parts_) {
      const std::set<std::string> fed = supplied_names(*part);
      std::erase_if(unfed, [&](const ValueInfo& input) { return fed.contains(input.name); });
    }
    if (target.empty() ? unfed.empty() : std::ranges::count(unfed, target, &ValueInfo::name) == 0) {
      throw InputError("no input is left for {}; give one kind of data for each input", data);
    }
    return unfed;
  }

  void add_arrays(const DataArgument& argument) {
    parts_.push_back(read_array_data(argument, inputs_, Side::inputs, notes_));
  }

  void add_file(const DataArgument& argument) {
    const Path& path = argument.path;
    if (has_extension(path, {".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl"})) {
      throw InputError("{}: runoff reads no {} files; save it as CSV", path.string(),
                       path.extension().string());
    }
    Kind kind = kind_of(path);
    kind = kind == Kind::text && request_.processing.table ? Kind::table : kind;
    if (kind == Kind::unknown && !has_tokenizer()) {
      const os::MappedFile must_be_readable(path);
      throw InputError(
          "{} is not a picture, a .csv table, or an .npy, .npz or .pb array; for lines of text, "
          "give --tokenizer",
          path.string());
    }
    if (kind == Kind::arrays) {
      return add_arrays(argument);
    }
    const Path name = has_one_argument() ? path.filename() : path;
    add(kind, argument.name, {{path, name.string()}});
  }

  void add_folder(const DataArgument& argument) {
    const Path& folder = argument.path;
    const std::vector<Path> own = array_candidates(folder);
    const auto arrays = std::ranges::count_if(own, is_array_file);
    if ((arrays > 0 && arrays == std::ssize(own)) || !test_data_sets(folder).empty()) {
      return add_arrays(argument);
    }
    const std::vector<Path> all = files_under(folder);
    std::map<Kind, std::vector<Path>> by_kind;
    for (const Path& file : all) {
      os::throw_if_interrupted();
      by_kind[kind_in_folder(folder / file)].push_back(file);
    }
    // Among arrays, a stray file is an error that their reader names.
    if (arrays > std::ssize(by_kind[Kind::pictures])) {
      return add_arrays(argument);
    }
    for (const Kind kind : {Kind::pictures, Kind::text, Kind::table}) {
      if (!by_kind[kind].empty()) {
        note_others(folder, all, by_kind[kind]);
        return add(kind, argument.name, describe_files(folder, by_kind[kind]));
      }
    }
    throw InputError("folder {} holds no picture, .csv table, or .npy, .npz or .pb file{}",
                     folder.string(), has_tokenizer() ? ", and no .txt file" : "");
  }

  Kind kind_in_folder(const Path& file) const {
    const Kind kind = is_hidden(file) ? Kind::unknown : kind_of(file);
    if (kind != Kind::table && kind != Kind::text) {
      return kind;
    }
    std::error_code missing;
    const bool holds_labels = lower(file.stem().string()) == "labels" ||
                              std::filesystem::equivalent(file, request_.labels, missing);
    const bool is_usable = kind == Kind::table || has_tokenizer();
    return is_usable && !holds_labels && !is_clutter(file) ? kind : Kind::unknown;
  }

  void note_others(const Path& folder, const std::vector<Path>& all,
                   const std::vector<Path>& taken) {
    constexpr size_t most_named = 3;
    std::vector<std::string> names;
    auto next = taken.begin();
    for (const Path& file : all) {
      if (next != taken.end() && *next == file) {
        ++next;
      } else if (names.size() < most_named) {
        names.push_back(one_line(file.string(), 40));
      }
    }
    if (const size_t unnamed = all.size() - taken.size() - names.size(); unnamed > 0) {
      names.push_back(counted(static_cast<int64_t>(unnamed), "other file"));
    }
    if (!names.empty()) {
      notes_.push_back(text("passing over {} in {}", list_in_words(names), folder.string()));
    }
  }

  std::vector<InputFile> describe_files(const Path& folder, const std::vector<Path>& found) const {
    const std::vector<std::string> labels = folder_labels(found);
    std::vector<InputFile> files;
    files.reserve(found.size());
    for (size_t index = 0; index < found.size(); ++index) {
      const Path path = folder / found[index];
      files.push_back({path, (has_one_argument() ? found[index] : path).string(), labels[index]});
    }
    return files;
  }

  void add(Kind kind, const std::string& target, const std::vector<InputFile>& files) {
    for (const InputFile& file : files) {
      os::throw_if_interrupted();
      const std::string prefix = has_one_argument() && files.size() == 1 ? "" : file.name + ", ";
      if (kind == Kind::pictures) {
        pictures_[target].push_back({file.name, file.label, file.path});
      } else if (kind == Kind::table) {
        add_table(target, file, prefix);
      } else if (has_tokenizer()) {
        add_lines(target, read_lines(file.path), file, prefix);
      } else {
        throw InputError(
            "{}: text needs the model's tokenizer; give --tokenizer tokenizer.json, or name a "
            "table of numbers .csv",
            file.path.string());
      }
    }
  }

  void add_table(const std::string& target, const InputFile& file, const std::string& prefix) {
    if (const auto& schema = request_.processing.table) {
      TextFile rows(file.path);
      return parts_.push_back(schema_corpus(rows, *schema, inputs_.at(0), request_.rows_per_call,
                                            request_.processing.task == Task::classify, prefix,
                                            notes_));
    }
    const std::string content = read_text_file(file.path);
    const CsvReader table(content, file.path.string());
    if (has_tokenizer() && !holds_only_numbers(table)) {
      return add_lines(target, table_texts(table, notes_), file, prefix);
    }
    std::vector<ValueInfo> inputs = inputs_;
    std::erase_if(inputs,
                  [&](const ValueInfo& input) { return !target.empty() && input.name != target; });
    parts_.push_back(table_corpus(table, inputs, prefix, notes_));
  }

  void add_lines(const std::string& target, std::vector<TextLine> lines, const InputFile& file,
                 const std::string& prefix) {
    std::vector<TextLine>& all = texts_[target];
    for (TextLine& line : lines) {
      line.item.name.insert(0, prefix);
      line.item.label = line.item.label.empty() ? file.label : line.item.label;
      all.push_back(std::move(line));
    }
    require_within_row_limit(all.size(), "the text");
  }

  const WorkloadRequest& request_;
  const std::vector<ValueInfo>& inputs_;
  std::vector<std::string>& notes_;
  std::vector<SharedCorpus> parts_;
  // By the input that they are for. They wait, so that a batch can span several arguments.
  std::map<std::string, std::vector<Item>> pictures_;
  std::map<std::string, std::vector<TextLine>> texts_;
};

}  // namespace

SharedCorpus read_inputs(const WorkloadRequest& request, const std::vector<ValueInfo>& inputs,
                         std::vector<std::string>& notes) {
  return InputReader(request, inputs, notes).read();
}

bool is_picture_under(const Path& file, const Path& folder) {
  if (!os::is_file(file) || !os::is_folder(folder) || kind_of(file) != Kind::pictures) {
    return false;
  }
  const Path below = os::resolved(file).lexically_relative(os::resolved(folder));
  // ".." counts as hidden.
  return !below.empty() && std::none_of(below.begin(), below.end(), is_hidden);
}

}  // namespace runoff
