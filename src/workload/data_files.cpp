#include "workload/data_files.h"

#include <algorithm>
#include <set>

#include "formats/npy.h"
#include "formats/onnx.h"
#include "os/interrupt.h"
#include "workload/shapes.h"

namespace runoff {
namespace {

using Samples = std::vector<TensorSet>;

void require_within_limit(size_t samples) {
  if (samples > max_samples) {
    throw InputError("{} samples are past the limit of {}; give fewer", samples, max_samples);
  }
}

// Sets the tensors of `more` beside those of `samples`. A single sample goes with every other.
void merge(Samples& samples, const Samples& more) {
  if (samples.size() != more.size() && samples.size() != 1 && more.size() != 1) {
    throw InputError(
        "the data holds {} samples for one name and {} for another; give as many of each",
        samples.size(), more.size());
  }
  samples.resize(std::max(samples.size(), more.size()), TensorSet(samples[0]));
  for (size_t index = 0; index < samples.size(); ++index) {
    for (const NamedTensor& named : more[more.size() == 1 ? 0 : index]) {
      if (find_tensor(samples[index], named.name) != nullptr) {
        throw InputError("\"{}\" is given twice for one sample; give it once", named.name);
      }
      samples[index].push_back(named);
    }
  }
}

std::set<std::string> names_in(const Samples& samples) {
  std::set<std::string> names;
  for (const NamedTensor& named : samples[0]) {
    names.insert(named.name);
  }
  return names;
}

bool is_clutter(const Path& file) {
  const std::string name = lower(file.filename().string());
  if (name.starts_with('.') || os::is_folder(file)) {
    return true;
  }
  const bool is_data = name.ends_with(".npy") || name.ends_with(".npz") || name.ends_with(".pb");
  return !is_data &&
         (name.starts_with("readme") || name.starts_with("license") || name == "thumbs.db" ||
          name == "desktop.ini" || name.ends_with(".txt") || name.ends_with(".md"));
}

// Floats may round, but not overflow. All other values must be kept.
bool keeps_values(const Tensor& array, const Tensor& converted) {
  const bool may_round = is_floating(converted.dtype());
  const int64_t count = array.size();
  for (int64_t index = 0; index < count; ++index) {
    const auto before = array.at<double>(index);
    const auto after = converted.at<double>(index);
    if (may_round ? std::isfinite(before) && !std::isfinite(after) : before != after) {
      return false;
    }
  }
  return true;
}

// A small array is copied, because a process may hold only some 65,000 mappings.
TensorSet read_any_arrays(const Path& file) {
  constexpr size_t small_bytes = size_t{256} << 10U;
  TensorSet arrays = lower(file.extension().string()) == ".pb" ? TensorSet{read_onnx_tensor(file)}
                                                               : read_arrays(file);
  for (auto& [name, array] : arrays) {
    if (array.bytes().size() <= small_bytes) {
      array = array.clone();
    }
  }
  return arrays;
}

class SampleReader {
 public:
  SampleReader(const std::vector<ValueInfo>& values, Side side, std::vector<std::string>& notes)
      : values_(values), noun_(side == Side::inputs ? "input" : "output"), notes_(notes) {}

  Samples read(const std::string& argument) {
    const ValueInfo* target = nullptr;
    Path path = argument;
    if (!os::is_file(path) && !os::is_folder(path) && contains(argument, "=")) {
      for (const ValueInfo& value : values_) {
        if (argument.starts_with(value.name + "=")) {
          target = &value;
          path = argument.substr(value.name.size() + 1);
        }
      }
      if (target == nullptr) {
        throw InputError("the model has no {} \"{}\"; its {}s are {}", noun_,
                         split(argument, '=')[0], noun_, quoted_names(values_));
      }
    }
    if (path.empty()) {
      throw InputError("\"{}\" names no file; write PATH or NAME=PATH", argument);
    }
    return os::is_folder(path) ? read_folder(path, target) : read_file(path, target);
  }

 private:
  const ValueInfo* by_name(const std::string& name) const {
    const auto found = std::ranges::find(values_, name, &ValueInfo::name);
    return found == values_.end() ? nullptr : &*found;
  }

  // As in "arr_0" and "input_0".
  const ValueInfo* by_position(const std::string& name, const std::string& prefix) const {
    const int64_t index =
        name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())).value_or(-1) : -1;
    return index >= 0 && index < std::ssize(values_) ? &values_[index] : nullptr;
  }

  const ValueInfo* by_file_name(const Path& file) const {
    const ValueInfo* named = by_name(file.stem().string());
    return named != nullptr || file.extension() != ".pb"
               ? named
               : by_position(file.stem().string(), noun_ + "_");
  }

  void note(const std::string& line) {
    if (std::ranges::count(notes_, line) == 0) {
      notes_.push_back(line);
    }
  }

  Samples read_folder(const Path& folder, const ValueInfo* target) {
    std::vector<Path> files = os::list_folder(folder);
    std::erase_if(files, is_clutter);
    // ONNX's test data keeps a sample's inputs and outputs in one folder.
    std::erase_if(files, [&](const Path& file) {
      return file.extension() == ".pb" &&
             file.stem().string().starts_with(noun_ == "input" ? "output_" : "input_");
    });
    if (files.empty()) {
      throw InputError("folder {} holds no .npy, .npz or .pb file", folder.string());
    }
    require_within_limit(files.size());
    const bool one_file_each =
        target == nullptr &&
        std::ranges::all_of(files, [&](const Path& file) { return by_file_name(file) != nullptr; });
    Samples samples(one_file_each ? 1 : 0);
    for (const Path& file : files) {
      os::throw_if_interrupted();
      const Samples more = read_file(file, target);
      if (one_file_each) {
        merge(samples, more);
      } else {
        samples.insert(samples.end(), more.begin(), more.end());
        require_within_limit(samples.size());
      }
    }
    return samples;
  }

  Samples read_file(const Path& file, const ValueInfo* target) {
    const TensorSet arrays = read_any_arrays(file);
    Samples samples(1);
    std::vector<std::string> unused;
    try {
      for (const auto& [name, array] : arrays) {
        if (const ValueInfo* value = destination(name, arrays.size() == 1, file, target)) {
          merge(samples, fit_shape(*value, fit_type(*value, array)));
        } else {
          unused.push_back(text("\"{}\"", name));
        }
      }
      if (samples[0].empty()) {
        throw InputError(
            "cannot tell which {0} its data is for; the model's {0}s are {1}; name the "
            "arrays after them, or write NAME={2}",
            noun_, quoted_names(values_), file.string());
      }
    } catch (const InputError& error) {
      throw InputError("{}: {}", file.string(), error.what());
    }
    if (!unused.empty()) {
      note(text("passing over {}: the model has no such {}", list_in_words(unused), noun_));
    }
    return samples;
  }

  const ValueInfo* destination(const std::string& array, bool alone, const Path& file,
                               const ValueInfo* target) const {
    if (target != nullptr) {
      return alone || array == target->name ? target : nullptr;
    }
    for (const ValueInfo* value :
         {by_name(array), alone ? by_file_name(file) : nullptr, by_position(array, "arr_")}) {
      if (value != nullptr) {
        return value;
      }
    }
    return alone && values_.size() == 1 ? values_.data() : nullptr;
  }

  Tensor fit_type(const ValueInfo& value, const Tensor& array) {
    if (value.dtype == array.dtype() || value.dtype == DType::undefined) {
      return array;
    }
    Tensor converted = array.cast(value.dtype);
    if (!keeps_values(array, converted)) {
      throw InputError("{} \"{}\" is {}, which cannot hold this {} data; convert it yourself",
                       noun_, value.name, dtype_name(value.dtype), dtype_name(array.dtype()));
    }
    note(text("converted the data for \"{}\" from {} to {}", value.name, dtype_name(array.dtype()),
              dtype_name(value.dtype)));
    return converted;
  }

  Samples fit_shape(const ValueInfo& value, const Tensor& array) {
    const Shape& shape = array.shape();
    if (fits(value, shape)) {
      return {{{value.name, array}}};
    }
    Shape batched = shape;
    batched.insert(batched.begin(), 1);
    if (fits(value, batched)) {
      note(text("added a batch axis to the data for \"{}\"", value.name));
      return {{{value.name, array.reshaped(batched)}}};
    }
    // A stack of samples: along an axis of its own, or along a batch axis of fixed size.
    const bool own_axis = shape.size() > value.dimensions->size();
    const int64_t rows = own_axis || shape.empty() ? 1 : value.dimensions->front().size;
    if (!shape.empty() && rows > 0 && shape[0] > 0 && shape[0] % rows == 0) {
      Shape one(shape.begin() + (own_axis ? 1 : 0), shape.end());
      if (!own_axis) {
        one[0] = rows;
      }
      if (fits(value, one)) {
        require_within_limit(shape[0] / rows);
        note(text("split the data for \"{}\" into samples along its first axis", value.name));
        Samples samples;
        for (int64_t first = 0; first < shape[0]; first += rows) {
          samples.push_back({{value.name, array.rows(first, rows).reshaped(one)}});
        }
        return samples;
      }
    }
    throw InputError("its shape is {}, but {} \"{}\" is {}; reshape or transpose the array",
                     shape_text(shape), noun_, value.name, value.describe());
  }

  const std::vector<ValueInfo>& values_;
  std::string noun_;
  std::vector<std::string>& notes_;
};

}  // namespace

std::vector<TensorSet> read_samples(const std::vector<std::string>& arguments,
                                    const std::vector<ValueInfo>& values, Side side,
                                    std::vector<std::string>& notes) {
  SampleReader reader(values, side, notes);
  // Arguments for the same names follow each other; those for different names go side by side.
  std::map<std::set<std::string>, Samples> series;
  for (const std::string& argument : arguments) {
    const Samples more = reader.read(argument);
    Samples& earlier = series[names_in(more)];
    earlier.insert(earlier.end(), more.begin(), more.end());
    require_within_limit(earlier.size());
  }
  Samples samples(1);
  for (const auto& [names, more] : series) {
    merge(samples, more);
  }
  return samples;
}

}  // namespace runoff
