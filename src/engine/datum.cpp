#include "engine/datum.h"

#include <algorithm>

namespace runoff::engine {

const std::vector<Tensor>& Sequence::tensors() const {
  static const std::vector<Tensor> none;
  return tensors_ ? *tensors_ : none;
}

std::vector<Tensor>& Sequence::edit() {
  if (tensors_.use_count() != 1) {
    tensors_ = std::make_shared<std::vector<Tensor>>(tensors());
  }
  return *tensors_;
}

void Limits::check_list(int64_t tensors, DType dtype, int64_t total) const {
  // A tensor's own bookkeeping takes some hundred bytes.
  constexpr int64_t most_tensors = max_allocation_bytes / 1024;
  if (tensors > most_tensors) {
    throw InputError("a list of tensors is past the limit of {}", most_tensors);
  }
  check({dtype, {std::max(tensors, total)}});
}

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
