// Operators that make a tensor from a few numbers.
#include <algorithm>
#include <cmath>

#include "engine/ops/numeric.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {
namespace {

// Exact for all integers, whose difference may not fit a signed one.
uint64_t count_steps(int64_t start, int64_t limit, int64_t delta) {
  if (delta > 0 ? limit <= start : limit >= start) {
    return 0;
  }
  const auto [low, high] = std::minmax(start, limit);
  const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const auto step = static_cast<uint64_t>(delta);
  return (distance - 1) / (delta > 0 ? step : 0 - step) + 1;
}

int64_t range_length(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  if (delta.at<double>(0) == 0) {
    throw InputError("the step is 0");
  }
  const double count =
      is_floating(start.dtype())
          ? std::ceil((limit.at<double>(0) - start.at<double>(0)) / delta.at<double>(0))
          : static_cast<double>(
                count_steps(start.at<int64_t>(0), limit.at<int64_t>(0), delta.at<int64_t>(0)));
  if (!(count <= static_cast<double>(max_elements))) {
    throw InputError("the range has more than 2^40 elements");
  }
  return static_cast<int64_t>(std::max(count, 0.0));
}

}  // namespace

Binding constant_of_shape(const Call& call) {
  const auto* stored = call.node().find<StoredTensor>("value");
  if (stored != nullptr &&
      (dtype_size(stored->type.dtype) == 0 || element_count(stored->type.shape) != 1)) {
    throw InputError("attribute value must be one number, not {}", stored->type.describe());
  }
  const Tensor value = stored == nullptr ? Tensor(DType::float32, {}) : stored->load();
  const Shape shape = call.integers(0);
  return {{{value.dtype(), shape}}, [value, count = element_count(shape)](const Buffers& buffers) {
            const Bytes bytes = value.bytes();
            for (int64_t index = 0; index < count; ++index) {
              std::ranges::copy(bytes, buffers.outputs[0] + index * bytes.size());
            }
          }};
}

Binding range(const Call& call) {
  for (const size_t slot : {0, 1, 2}) {
    if (element_count(call.shape(slot)) != 1) {
      throw InputError("input {} must be one number, not {}", slot, call.type(slot).describe());
    }
  }
  const DType dtype = call.common_dtype();
  const int64_t count = range_length(call.known(0), call.known(1), call.known(2));
  Kernel kernel = for_number(dtype, [&]<class T>(T) {
    return [count](const Buffers& buffers) {
      const auto start = convert<Sum<T>>(*buffers.input<T>(0));
      const auto delta = convert<Sum<T>>(*buffers.input<T>(2));
      for (int64_t index = 0; index < count; ++index) {
        buffers.output<T>()[index] = convert<T>(start + static_cast<Sum<T>>(index) * delta);
      }
    };
  });
  return {{{dtype, {count}}}, std::move(kernel)};
}

}  // namespace runoff::engine::ops
