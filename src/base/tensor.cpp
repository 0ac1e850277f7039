#include "base/tensor.h"

#include <algorithm>
#include <new>

namespace runoff {

std::byte* copy_bytes(Bytes bytes, std::byte* target) {
  return std::copy_n(bytes.data(), bytes.size(), target);
}

std::shared_ptr<std::byte> allocate_aligned(size_t bytes) {
  if (bytes > max_allocation_bytes) {
    throw InputError("a buffer of {} is past the limit of 64 GiB",
                     format_bytes(static_cast<double>(bytes)));
  }
#ifdef RUNOFF_SANITIZED
  // With no spare bytes, in which an overrun could hide.
  constexpr std::align_val_t alignment{tensor_alignment};
  return {static_cast<std::byte*>(::operator new(bytes, alignment)),
          [](std::byte* memory) { ::operator delete(memory, alignment); }};
#else
  // Aligned by hand: glibc 2.36 seldom reuses a block that it aligned, so a stream of tensors
  // would take as much memory as all of them together.
  size_t room = bytes + tensor_alignment - 1;
  void* const block = ::operator new(room);
  void* start = block;
  std::align(tensor_alignment, bytes, start, room);
  return {static_cast<std::byte*>(start), [block](std::byte*) { ::operator delete(block); }};
#endif
}

size_t TensorType::byte_size() const {
  return static_cast<size_t>(element_count(shape)) * dtype_size(dtype);
}

std::string TensorType::describe() const {
  return dtype_name(dtype) + " " + shape_text(shape);
}

Tensor::Tensor(DType dtype, Shape shape) : type_{dtype, std::move(shape)} {
  if (dtype_size(dtype) == 0) {
    throw UnsupportedError("tensors of type {} are not supported", dtype_name(dtype));
  }
  auto memory = allocate_aligned(type_.byte_size());
  data_ = memory.get();
  owner_ = std::move(memory);
  std::memset(data_, 0, type_.byte_size());
}

Tensor Tensor::view(TensorType type, const void* data, std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.type_ = std::move(type);
  tensor.data_ = static_cast<std::byte*>(const_cast<void*>(data));
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::from_bytes(TensorType type, Bytes bytes, std::shared_ptr<const void> owner) {
  if (bytes.size() != type.byte_size()) {
    throw InputError("a {} tensor needs {} bytes, but {} are stored", type.describe(),
                     type.byte_size(), bytes.size());
  }
  const size_t element_size = dtype_size(type.dtype);
  const bool usable =
      !bytes.empty() && reinterpret_cast<uintptr_t>(bytes.data()) % element_size == 0;
  const Tensor stored = view(std::move(type), bytes.data(), std::move(owner));
  return usable ? stored : stored.clone();
}

Tensor Tensor::clone() const {
  Tensor copy(dtype(), shape());
  copy_bytes(bytes(), copy.data());
  return copy;
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == type_.dtype) {
    return *this;
  }
  Tensor converted(dtype, shape());
  convert_elements(type_.dtype, data_, dtype, converted.data_, size());
  return converted;
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size()) {
    throw InputError("cannot reshape {} to {}", shape_text(type_.shape), shape_text(shape));
  }
  return view({dtype(), std::move(shape)}, data_, owner_);
}

Tensor Tensor::rows(int64_t first, int64_t count) const {
  TensorType part = type_;
  part.shape.at(0) = 1;
  const size_t row_bytes = part.byte_size();
  part.shape[0] = count;
  return view(std::move(part), data_ + static_cast<size_t>(first) * row_bytes, owner_);
}

void convert_elements(DType from, const void* source, DType to, void* target, int64_t count) {
  visit_dtype(from, [&]<class From>(From) {
    visit_dtype(to, [&]<class To>(To) {
      std::transform(static_cast<const From*>(source), static_cast<const From*>(source) + count,
                     static_cast<To*>(target), convert<To, From>);
    });
  });
}

const Tensor* find_tensor(const TensorSet& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? nullptr : &found->tensor;
}

}  // namespace runoff
