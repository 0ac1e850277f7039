#include "workload/data_files.h"

#include <algorithm>

#include "os/interrupt.h"
#include "workload/array_fitting.h"
#include "workload/folders.h"
#include "workload/shapes.h"

namespace runoff {
namespace {

using SharedValues = std::shared_ptr<const std::vector<ValueInfo>>;

bool has_array_extension(const Path& file) {
  return has_extension(file, {".npy", ".npz", ".pb"});
}

bool is_test_file(const Path& file, Side side) {
  return file.extension() == ".pb" && file.stem().string().starts_with(noun_of(side) + "_");
}

// A file of one sample, of which only the shapes are kept.
class StreamedFile : public Corpus {
 public:
  StreamedFile(DataArgument file, SharedValues values, Side side, std::vector<ShapeSpec> shapes)
      : file_(std::move(file)),
        values_(std::move(values)),
        side_(side),
        shapes_(std::move(shapes)) {}

  size_t size() const override { return 1; }
  std::vector<ShapeSpec> shapes(size_t /*sample*/) const override { return shapes_; }

  std::unique_ptr<Request> open(size_t /*sample*/) const override {
    std::vector<std::string> noted_before;
    const auto now = array_corpus(fit_arrays(file_, *values_, side_, noted_before));
    if (now->size() != 1 ||
        !std::ranges::equal(now->shapes(0), shapes_, {}, &ShapeSpec::shape, &ShapeSpec::shape)) {
      throw InputError("{} changed while it was in use; run the command again",
                       file_.path.string());
    }
    return now->open(0);
  }

 private:
  DataArgument file_;
  SharedValues values_;
  Side side_;
  std::vector<ShapeSpec> shapes_;
};

SharedCorpus named_if_single(const SharedCorpus& corpus, const Path& path) {
  const Path name = path.has_filename() ? path.filename() : path.parent_path().filename();
  return corpus->size() == 1 ? annotated(corpus, {.names = {name.string()}}) : corpus;
}

class FolderReader {
 public:
  FolderReader(std::string target, const std::vector<ValueInfo>& values, Side side,
               std::vector<std::string>& notes)
      : target_(std::move(target)),
        values_(std::make_shared<const std::vector<ValueInfo>>(values)),
        side_(side),
        notes_(notes) {}

  SharedCorpus read(const Path& folder) {
    std::vector<Path> files = array_candidates(folder);
    // ONNX's test data keeps a sample's inputs and outputs in one folder.
    std::erase_if(files, [&](const Path& file) {
      return is_test_file(file, side_ == Side::inputs ? Side::outputs : Side::inputs) ||
             (is_test_file(file, side_) && is_for_no_tensor(file));
    });
    if (files.empty()) {
      throw InputError("folder {} holds no .npy, .npz or .pb file", folder.string());
    }
    require_within_sample_limit(files.size());
    std::vector<SharedCorpus> parts;
    size_t samples = 0;
    const bool one_file_each = target_.empty() && std::ranges::all_of(files, [&](const Path& file) {
                                 return value_named_by(file, *values_, side_) != nullptr;
                               });
    for (const Path& file : files) {
      parts.push_back(read_file(file));
      samples += one_file_each ? 0 : parts.back()->size();
      require_within_sample_limit(samples);
    }
    return one_file_each ? named_if_single(side_by_side(std::move(parts)), folder)
                         : in_sequence(std::move(parts));
  }

 private:
  bool is_for_no_tensor(const Path& file) const {
    const ValueInfo* value = value_named_by(file, *values_, side_);
    return value != nullptr && !value->is_plain_tensor();
  }

  SharedCorpus read_file(const Path& file) {
    os::throw_if_interrupted();
    const DataArgument argument{target_, file};
    SharedCorpus corpus = array_corpus(fit_arrays(argument, *values_, side_, notes_));
    // A file of many samples would be unpacked again for each of them.
    if (corpus->size() == 1) {
      corpus = std::make_shared<StreamedFile>(argument, values_, side_, corpus->shapes(0));
    }
    return named_if_single(corpus, file);
  }

  std::string target_;
  SharedValues values_;
  Side side_;
  std::vector<std::string>& notes_;
};

}  // namespace

DataArgument parse_data_argument(const std::string& argument, const std::vector<ValueInfo>& values,
                                 Side side) {
  DataArgument parsed{.path = argument};
  if (!os::is_file(parsed.path) && !os::is_folder(parsed.path) && contains(argument, "=")) {
    for (const ValueInfo& value : values) {
      if (argument.starts_with(value.name + "=")) {
        parsed = {value.name, argument.substr(value.name.size() + 1)};
      }
    }
    if (parsed.name.empty()) {
      throw InputError("the model has no {0} \"{1}\"; its {0}s are {2}", noun_of(side),
                       split(argument, '=')[0], quoted_names(values));
    }
  }
  if (parsed.path.empty()) {
    throw InputError("\"{}\" names no file; write PATH or NAME=PATH", argument);
  }
  return parsed;
}

bool is_array_file(const Path& file) {
  if (has_array_extension(file)) {
    return true;
  }
  try {
    const os::MappedFile mapped(file);
    const std::string_view content = as_text(mapped.bytes());
    return content.starts_with("\x93NUMPY") || content.starts_with("PK\x03\x04");
  } catch (const InputError&) {
    return false;
  }
}

std::vector<Path> array_candidates(const Path& folder) {
  std::vector<Path> files = os::list_folder(folder);
  std::erase_if(files, [](const Path& file) {
    if (is_hidden(file) || os::is_folder(file)) {
      return true;
    }
    const bool is_table = has_extension(file, {".csv", ".tsv"}) && !is_array_file(file);
    return !has_array_extension(file) &&
           (is_clutter(file) || is_table || has_extension(file, {".txt", ".md"}));
  });
  return files;
}

std::vector<Path> test_data_sets(const Path& folder) {
  std::vector<Path> sets = os::list_folder(folder);
  std::erase_if(sets, [](const Path& entry) {
    return !entry.filename().string().starts_with("test_data_set_") || !os::is_folder(entry);
  });
  const std::vector<Path> own = sets.empty() ? sets : array_candidates(folder);
  if (!own.empty() && std::ranges::all_of(own, is_array_file)) {
    return {};
  }
  sort_naturally(sets);
  return sets;
}

bool has_test_outputs(const Path& folder) {
  const auto holds = [](const Path& set, Side side) {
    return std::ranges::any_of(os::list_folder(set),
                               [&](const Path& file) { return is_test_file(file, side); });
  };
  std::vector<Path> sets = test_data_sets(folder);
  sets.push_back(folder);
  return std::ranges::any_of(
      sets, [&](const Path& set) { return holds(set, Side::inputs) && holds(set, Side::outputs); });
}

SharedCorpus read_array_data(const DataArgument& argument, const std::vector<ValueInfo>& values,
                             Side side, std::vector<std::string>& notes) {
  if (!os::is_folder(argument.path)) {
    return named_if_single(array_corpus(fit_arrays(argument, values, side, notes)), argument.path);
  }
  FolderReader reader(argument.name, values, side, notes);
  std::vector<SharedCorpus> sets;
  for (const Path& set : test_data_sets(argument.path)) {
    sets.push_back(reader.read(set));
  }
  return sets.empty() ? reader.read(argument.path) : in_sequence(std::move(sets));
}

}  // namespace runoff
