#include "engine/ops/numeric.h"

namespace runoff::engine::ops {

// One kernel serves all functions, which keeps the build quick.
Binding map_real(const Call& call, std::function<double(double)> function) {
  const int64_t count = element_count(call.shape(0));
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [count, function](const Buffers& buffers) {
      for (int64_t index = 0; index < count; ++index) {
        buffers.output<T>()[index] = static_cast<T>(function(buffers.input<T>(0)[index]));
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

DType dtype_attribute(const Node& node, std::string_view attribute, DType fallback) {
  const int64_t code = node.get(attribute, static_cast<int64_t>(fallback));
  if (code <= 0 || code > std::numeric_limits<int32_t>::max()) {
    throw InputError("attribute {} does not name a type", attribute);
  }
  const auto dtype = static_cast<DType>(code);
  if (dtype_size(dtype) == 0) {
    throw UnsupportedError("tensors of type {} are not supported", dtype_name(dtype));
  }
  return dtype;
}

Indices::Indices(const Call& call, size_t slot)
    : slot_(slot), is_wide_(call.dtype(slot) == DType::int64) {
  if (!is_wide_ && call.dtype(slot) != DType::int32) {
    throw InputError("indices must be int32 or int64, not {}", dtype_name(call.dtype(slot)));
  }
}

}  // namespace runoff::engine::ops
