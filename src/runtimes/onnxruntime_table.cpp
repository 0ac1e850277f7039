#include "runtimes/onnxruntime_table.h"

#include <algorithm>

namespace runoff::ort {
namespace {

// Some messages hold the file and the C++ signature of the function that failed.
std::string without_source_location(std::string message) {
  const size_t start = message.find("/onnxruntime_src/");
  const size_t end = message.find(") ", start);
  return end == std::string::npos ? message : message.replace(start, end + 2 - start, " ");
}

}  // namespace

Api::Api(const Path& library) : path_(library) {
  const ApiBase* (*get_base)() = nullptr;
  os::Library(library).bind(get_base, "OrtGetApiBase");
  version_ = get_base()->version();
  table_ = get_base()->table(api_version);
  if (table_ == nullptr) {
    throw UnavailableError("ONNX Runtime {} is too old; install a newer release", version_);
  }
  // Release 1.N has version N of the table, and complains if it is asked for a later one.
  const std::vector<std::string> parts = split(version_, '.');
  const auto newest = static_cast<uint32_t>(
      std::clamp<int64_t>(parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : 0, api_version,
                          assignment_api_version));
  if (const void* const* later = get_base()->table(newest)) {
    table_ = later;
    table_version_ = newest;
  }
}

void Api::check(Status* failure) const {
  if (failure != nullptr) {
    const Owned<Status> owner(failure, function<ReleaseStatus>());
    throw Error(without_source_location(function<GetErrorMessage>()(failure)));
  }
}

Allocator* Api::allocator() const {
  Allocator* allocator = nullptr;
  call<GetAllocatorWithDefaultOptions>(&allocator);
  return allocator;
}

Tensor Api::view(Value* value) const {
  const auto info = create<TensorInfo, GetTensorTypeAndShape, ReleaseTensorTypeAndShapeInfo>(value);
  int element_type = 0;
  size_t rank = 0;
  void* data = nullptr;
  call<GetTensorElementType>(info.get(), &element_type);
  call<GetDimensionsCount>(info.get(), &rank);
  Shape shape(rank);
  call<GetDimensions>(info.get(), shape.data(), rank);
  call<GetTensorMutableData>(value, &data);
  return Tensor::view({static_cast<DType>(element_type), shape}, data);
}

}  // namespace runoff::ort
