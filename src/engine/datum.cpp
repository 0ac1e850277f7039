#include "engine/datum.h"

#include <algorithm>

namespace runoff::engine {

void Limits::check(const TensorType& type) const {
  if (type.byte_size() > max_allocation_bytes) {
    throw InputError("a {} tensor is past the limit of 64 GiB", type.describe());
  }
  int64_t count = 1;
  for (const int64_t size : type.shape) {
    count *= std::max<int64_t>(size, 1);
  }
  if (count > elements) {
    throw InputError("shape {} is past the limit of {} elements", shape_text(type.shape), elements);
  }
}

}  // namespace runoff::engine
