#include "workload/array_fitting.h"

#include <algorithm>

#include "formats/npy.h"
#include "formats/onnx.h"
#include "workload/shapes.h"

namespace runoff {
namespace {

using Samples = std::vector<TensorSet>;

// Sets the tensors of `more` beside those of `samples`. A single sample goes with every other.
void merge(Samples& samples, const Samples& more) {
  require_as_many_samples(samples.size(), more.size());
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

const ValueInfo* by_name(const std::vector<ValueInfo>& values, const std::string& name) {
  const auto found = std::ranges::find(values, name, &ValueInfo::name);
  return found == values.end() ? nullptr : &*found;
}

// As in "arr_0" and "input_0".
const ValueInfo* by_position(const std::vector<ValueInfo>& values, const std::string& name,
                             const std::string& prefix) {
  const int64_t index =
      name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())).value_or(-1) : -1;
  return index >= 0 && index < std::ssize(values) ? &values[index] : nullptr;
}

class ArrayFitter {
 public:
  ArrayFitter(const std::vector<ValueInfo>& values, Side side, std::vector<std::string>& notes)
      : values_(values), side_(side), noun_(noun_of(side)), notes_(notes) {}

  Samples read(const Path& file, const std::string& target_name) {
    const ValueInfo* target = target_name.empty() ? nullptr : by_name(values_, target_name);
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

 private:
  void note(const std::string& line) {
    if (std::ranges::count(notes_, line) == 0) {
      notes_.push_back(line);
    }
  }

  const ValueInfo* destination(const std::string& array, bool alone, const Path& file,
                               const ValueInfo* target) const {
    if (target != nullptr) {
      return alone || array == target->name ? target : nullptr;
    }
    for (const ValueInfo* value :
         {by_name(values_, array), alone ? value_named_by(file, values_, side_) : nullptr,
          by_position(values_, array, "arr_")}) {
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
        require_within_sample_limit(shape[0] / rows);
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
  Side side_;
  std::string noun_;
  std::vector<std::string>& notes_;
};

}  // namespace

std::string noun_of(Side side) {
  return side == Side::inputs ? "input" : "output";
}

const ValueInfo* value_named_by(const Path& file, const std::vector<ValueInfo>& values, Side side) {
  const ValueInfo* named = by_name(values, file.stem().string());
  return named != nullptr || file.extension() != ".pb"
             ? named
             : by_position(values, file.stem().string(), noun_of(side) + "_");
}

std::vector<TensorSet> fit_arrays(const DataArgument& file, const std::vector<ValueInfo>& values,
                                  Side side, std::vector<std::string>& notes) {
  return ArrayFitter(values, side, notes).read(file.path, file.name);
}

}  // namespace runoff
