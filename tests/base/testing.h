// What the tests of several layers share.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "base/random.h"
#include "base/tensor.h"

namespace runoff {

// Whether `work` throws exactly an `Expected` whose message holds `words`.
template <class Expected = InputError>
testing::AssertionResult fails_with(std::string_view words, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (typeid(error) == typeid(Expected) && contains(error.what(), words)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "threw " << typeid(error).name() << ": " << error.what();
  }
  return testing::AssertionFailure() << "did not throw";
}

inline const std::vector<DType> plain_dtypes = {
    DType::float32, DType::float64, DType::float16, DType::bfloat16, DType::boolean,
    DType::int8,    DType::int16,   DType::int32,   DType::int64,    DType::uint8,
    DType::uint16,  DType::uint32,  DType::uint64};

// Of up to four axes, now and then empty.
inline Shape random_shape(Random& random) {
  Shape shape(random.between(0, 4));
  for (int64_t& size : shape) {
    size = random.between(0, 19) == 0 ? 0 : random.between(1, 4);
  }
  return shape;
}

inline Tensor random_tensor(DType dtype, Random& random) {
  Tensor tensor(dtype, random_shape(random));
  for (size_t at = 0; at < tensor.bytes().size(); ++at) {
    tensor.data()[at] =
        static_cast<std::byte>(random.between(0, dtype == DType::boolean ? 1 : 255));
  }
  return tensor;
}

inline bool identical(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && as_text(a.bytes()) == as_text(b.bytes());
}

// 0, 1, 2 and so on.
inline Tensor counting(DType dtype, const Shape& shape) {
  std::vector<double> values(element_count(shape));
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<double>(index);
  }
  return Tensor::of(dtype, shape, values);
}

using Values = std::vector<double>;

inline Values values_of(const Tensor& tensor) {
  return tensor.to_vector<double>();
}

}  // namespace runoff
