// runoff.h for C++20: owners for its handles, and exceptions for its failures.
#pragma once

#include <runoff/runoff.h>

#include <initializer_list>
#include <limits>
#include <locale>
#include <memory>
#include <ranges>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace runoff {
// The library's own code is in `runoff` too, and may be linked statically.
inline namespace v1 {

class Failure : public std::runtime_error {
 public:
  Failure(runoff_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  runoff_status status() const { return status_; }

 private:
  runoff_status status_;
};

// The runoff_dtype of an element.
template <class T>
constexpr runoff_dtype element_type() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "give other types as a runoff_tensor");
  if constexpr (std::is_same_v<T, bool>) {
    return RUNOFF_BOOL;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? RUNOFF_FLOAT32 : RUNOFF_FLOAT64;
  } else if constexpr (sizeof(T) <= 2) {
    return std::is_signed_v<T> ? (sizeof(T) == 1 ? RUNOFF_INT8 : RUNOFF_INT16)
                               : (sizeof(T) == 1 ? RUNOFF_UINT8 : RUNOFF_UINT16);
  } else {
    return std::is_signed_v<T> ? (sizeof(T) == 4 ? RUNOFF_INT32 : RUNOFF_INT64)
                               : (sizeof(T) == 4 ? RUNOFF_UINT32 : RUNOFF_UINT64);
  }
}

// Points at the caller's values, which must outlive it. Without a name it goes by its position.
class Input {
 public:
  template <std::ranges::contiguous_range Values>
  Input(const Values& values, std::vector<int64_t> shape, std::string name = {})
      : name_(std::move(name)),
        shape_(std::move(shape)),
        dtype_(element_type<std::ranges::range_value_t<Values>>()),
        bytes_(std::as_bytes(std::span(values))) {}

  runoff_tensor tensor() const {
    return {name_.empty() ? nullptr : name_.c_str(),
            dtype_,
            static_cast<int32_t>(shape_.size()),
            shape_.data(),
            bytes_.data(),
            bytes_.size()};
  }

 private:
  std::string name_;
  std::vector<int64_t> shape_;
  runoff_dtype dtype_;
  std::span<const std::byte> bytes_;
};

class Outputs {
 public:
  explicit Outputs(runoff_outputs* handle) : handle_(handle, runoff_outputs_free) {}

  size_t size() const {
    size_t count = 0;
    while (runoff_outputs_at(handle_.get(), count) != nullptr) {
      ++count;
    }
    return count;
  }

  const runoff_tensor& operator[](size_t index) const& {
    const runoff_tensor* tensor = runoff_outputs_at(handle_.get(), index);
    if (tensor == nullptr) {
      throw Failure(RUNOFF_BAD_INPUT, "there is no output " + std::to_string(index));
    }
    return *tensor;
  }

  template <class T = float>
  std::span<const T> values(size_t index = 0) const& {
    const runoff_tensor& tensor = (*this)[index];
    if (tensor.dtype != element_type<T>()) {
      throw Failure(RUNOFF_BAD_INPUT,
                    std::string("output \"") + tensor.name + "\" has another element type");
    }
    return {static_cast<const T*>(tensor.data), tensor.bytes / sizeof(T)};
  }

  // They would point into outputs that are gone.
  void operator[](size_t index) const&& = delete;
  template <class T = float>
  void values(size_t index = 0) const&& = delete;

  std::string prediction() const { return runoff_outputs_prediction(handle_.get()); }

 private:
  std::unique_ptr<runoff_outputs, void (*)(runoff_outputs*)> handle_;
};

// With all its digits, whatever the locale.
inline std::string number_text(double number) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(std::numeric_limits<double>::max_digits10);
  stream << number;
  return stream.str();
}

// A word, a number or a truth. By default, and for NaN, a missing value.
// NOLINTBEGIN(google-explicit-constructor): rows are written as lists.
struct Field {
  Field() = default;
  Field(std::string words) : text(std::move(words)) {}
  Field(const char* words) : text(words) {}
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Field(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
      text = number ? "true" : "false";
    } else if constexpr (std::is_integral_v<Number>) {
      text = std::to_string(number);
    } else {
      text = number == number ? number_text(number) : "";  // NOLINT(misc-redundant-expression)
    }
  }

  std::string text;
};
// NOLINTEND(google-explicit-constructor)

using Row = std::vector<std::pair<std::string, Field>>;

// They point into the row.
inline std::vector<runoff_pair> pairs_of(const Row& row) {
  std::vector<runoff_pair> pairs;
  pairs.reserve(row.size());
  for (const auto& [name, field] : row) {
    pairs.push_back({name.c_str(), field.text.c_str()});
  }
  return pairs;
}

// As runoff_options has them.
struct SessionOptions {
  std::string runtime = {};
  std::string processing = {};
  bool strict = false;
  bool trust = false;
};

// Any number of threads may use one at the same time.
class Session {
 public:
  explicit Session(const std::string& path, const SessionOptions& options = {}) {
    const runoff_options plain{sizeof(runoff_options), options.runtime.c_str(),
                               options.processing.c_str(),
                               (options.strict ? uint32_t{RUNOFF_STRICT} : 0U) |
                                   (options.trust ? uint32_t{RUNOFF_TRUST} : 0U)};
    runoff_session* opened = nullptr;
    check(runoff_open(path.c_str(), &plain, &opened));
    handle_.reset(opened);
  }

  std::string runtime() const { return runoff_runtime(handle_.get()); }
  std::string runtime_version() const { return runoff_runtime_version(handle_.get()); }
  std::vector<runoff_tensor> inputs() const { return list(runoff_input); }
  std::vector<runoff_tensor> outputs() const { return list(runoff_output); }
  std::vector<std::string> warnings() const {
    std::vector<std::string> lines;
    while (const char* line = runoff_warning(handle_.get(), lines.size())) {
      lines.emplace_back(line);
    }
    return lines;
  }

  Outputs run(std::span<const runoff_tensor> inputs) const {
    runoff_outputs* results = nullptr;
    check(runoff_run(handle_.get(), inputs.data(), inputs.size(), &results));
    return Outputs(results);
  }
  Outputs run(std::initializer_list<Input> inputs) const {
    std::vector<runoff_tensor> tensors;
    tensors.reserve(inputs.size());
    for (const Input& input : inputs) {
      tensors.push_back(input.tensor());
    }
    return run(tensors);
  }

  // See runoff_run_on_device. The host must not read the outputs' values.
  Outputs run_on_device(std::span<const runoff_tensor> inputs) const {
    runoff_outputs* results = nullptr;
    check(runoff_run_on_device(handle_.get(), inputs.data(), inputs.size(), &results));
    return Outputs(results);
  }

  // Of pixels.
  Outputs predict(const Input& item) const {
    const runoff_tensor tensor = item.tensor();
    runoff_outputs* results = nullptr;
    check(runoff_predict(handle_.get(), &tensor, &results));
    return Outputs(results);
  }
  // Of a text, or the content of a picture's file.
  Outputs predict(std::string_view content) const {
    const std::span bytes(reinterpret_cast<const uint8_t*>(content.data()), content.size());
    return predict(Input(bytes, {static_cast<int64_t>(bytes.size())}));
  }

  // For a model that was trained on a table: predict_row({{"age", 31}, {"city", "Oslo"}}).
  Outputs predict_row(const Row& row) const {
    const std::vector<runoff_pair> cells = pairs_of(row);
    runoff_outputs* results = nullptr;
    check(runoff_predict_row(handle_.get(), cells.data(), cells.size(), &results));
    return Outputs(results);
  }

 private:
  static void check(runoff_status status) {
    if (status != RUNOFF_OK) {
      throw Failure(status, runoff_last_error());
    }
  }

  std::vector<runoff_tensor> list(const runoff_tensor* (*at)(const runoff_session*, size_t)) const {
    std::vector<runoff_tensor> tensors;
    while (const runoff_tensor* tensor = at(handle_.get(), tensors.size())) {
      tensors.push_back(*tensor);
    }
    return tensors;
  }

  std::unique_ptr<runoff_session, void (*)(runoff_session*)> handle_{nullptr, runoff_close};
};

}  // namespace v1
}  // namespace runoff
