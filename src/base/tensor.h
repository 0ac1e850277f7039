// A dense row-major array. Copies share their elements.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/shape.h"

namespace runoff {

using Bytes = std::span<const std::byte>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view characters) {
  return {reinterpret_cast<const std::byte*>(characters.data()), characters.size()};
}

// A cache line, and the widest vector.
inline constexpr size_t tensor_alignment = 64;
inline constexpr uint64_t max_allocation_bytes = uint64_t{1} << 36U;

// Uninitialised, aligned memory. Throws InputError past max_allocation_bytes.
std::shared_ptr<std::byte> allocate_aligned(size_t bytes);
// Returns the end of the copy. In GCC 12, std::ranges::copy would take them one at a time.
std::byte* copy_bytes(Bytes bytes, std::byte* target);

struct TensorType {
  DType dtype = DType::undefined;
  Shape shape;

  size_t byte_size() const;
  // "float32 1x3x224x224".
  std::string describe() const;
  bool operator==(const TensorType&) const = default;
};

class Tensor {
 public:
  Tensor() = default;
  // Filled with zeros.
  Tensor(DType dtype, Shape shape);

  // Over memory that `owner` keeps alive, or that outlives the tensor. Never write through it
  // unless the memory is yours.
  static Tensor view(TensorType type, const void* data, std::shared_ptr<const void> owner = {});
  // A view if `bytes` is aligned for the type, else a copy.
  static Tensor from_bytes(TensorType type, Bytes bytes, std::shared_ptr<const void> owner);

  template <class T>
  static Tensor of(DType dtype, Shape shape, const std::vector<T>& values) {
    Tensor tensor(dtype, std::move(shape));
    visit_dtype(dtype, [&]<class Element>(Element) {
      for (int64_t index = 0; index < tensor.size(); ++index) {
        tensor.data<Element>()[index] = convert<Element>(values.at(index));
      }
    });
    return tensor;
  }

  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int64_t size() const { return element_count(type_.shape); }
  Bytes bytes() const { return {data_, type_.byte_size()}; }

  template <class T = std::byte>
  T* data() {
    return reinterpret_cast<T*>(data_);
  }
  template <class T = std::byte>
  const T* data() const {
    return reinterpret_cast<const T*>(data_);
  }

  template <class T>
  T at(int64_t index) const {
    return visit_dtype(dtype(),
                       [&]<class Element>(Element) { return convert<T>(data<Element>()[index]); });
  }

  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> values(size());
    for (size_t index = 0; index < values.size(); ++index) {
      values[index] = at<T>(static_cast<int64_t>(index));
    }
    return values;
  }

  Tensor clone() const;
  Tensor cast(DType dtype) const;
  Tensor reshaped(Shape shape) const;
  // A view of `count` indices of the first axis.
  Tensor rows(int64_t first, int64_t count) const;

 private:
  TensorType type_;
  std::byte* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

// Converts `count` elements from one type to another.
void convert_elements(DType from, const void* source, DType to, void* target, int64_t count);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// All the inputs, or all the outputs, of one call.
using TensorSet = std::vector<NamedTensor>;

const Tensor* find_tensor(const TensorSet& tensors, std::string_view name);

}  // namespace runoff
