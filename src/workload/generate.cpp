#include "workload/generate.h"

#include <algorithm>
#include <functional>

namespace runoff {
namespace {

Tensor filled(const TensorType& type, const std::function<double(int64_t)>& value_at) {
  Tensor tensor(type.dtype, type.shape);
  const int64_t count = tensor.size();
  visit_dtype(type.dtype, [&]<class T>(T) {
    for (int64_t index = 0; index < count; ++index) {
      tensor.data<T>()[index] = convert<T>(value_at(index));
    }
  });
  return tensor;
}

Tensor generate_floats(const TensorType& type, const InputUse& use, const Tensor* example,
                       Random& random) {
  double low = use.must_be_positive ? 0.1 : -1;
  double high = 1;
  if (example != nullptr && example->size() > 1) {
    const auto [least, most] = std::ranges::minmax(example->to_vector<double>());
    if (least < most && std::isfinite(most - least)) {
      low = least;
      high = most;
    }
  }
  return filled(type, [&](int64_t) { return random.uniform(low, high); });
}

}  // namespace

Tensor generate_input(const std::string& name, const TensorType& type, const InputUse& use,
                      const Tensor* example, Random& random) {
  const std::string meaning = lower(name);
  const auto between = [&](int64_t low, int64_t high) {
    return filled(type, [&](int64_t) { return static_cast<double>(random.between(low, high)); });
  };
  // A mask of four axes is an image, unless it is named as attention's.
  const bool is_mask =
      contains(meaning, "mask") &&
      (!is_floating(type.dtype) || type.shape.size() < 4 || contains(meaning, "att"));
  const bool is_token_type = contains(meaning, "token_type") || contains(meaning, "segment_id");
  const bool is_position = contains(meaning, "position") && !type.shape.empty();
  if (is_floating(type.dtype) && !is_mask && !use.table_rows) {
    return generate_floats(type, use, example, random);
  }
  if (example != nullptr && (is_mask || is_token_type || is_position || !use.table_rows)) {
    return *example;
  }
  const int64_t last_row = std::max<int64_t>(use.table_rows.value_or(max_elements) - 1, 0);
  if (is_token_type) {
    return between(0, 0);
  }
  if (is_position) {
    return filled(type, [&](int64_t index) {
      return static_cast<double>(std::min(index % type.shape.back(), last_row));
    });
  }
  if (is_mask) {
    return between(std::min<int64_t>(1, last_row), std::min<int64_t>(1, last_row));
  }
  if (use.table_rows) {
    return between(0, last_row);
  }
  if (use.must_be_positive) {
    return between(1, 2);
  }
  if (type.dtype == DType::uint8) {
    return between(0, UINT8_MAX);
  }
  // A wider integer may be an index whose table is out of sight, and any table has two rows.
  return type.dtype == DType::int8 ? between(INT8_MIN, INT8_MAX) : between(0, 1);
}

}  // namespace runoff
