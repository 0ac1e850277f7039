// Element types, and conversion of single values between them.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"

namespace runoff {

// The numbers are ONNX's, so a file's other types can be carried along and refused by name.
enum class DType : int32_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
  // The narrow types.
  float8e4m3fn = 17,
  float8e4m3fnuz = 18,
  float8e5m2 = 19,
  float8e5m2fnuz = 20,
  uint4 = 21,
  int4 = 22,
  float4e2m1 = 23,
  uint2 = 25,
  int2 = 26,
};

// NumPy's names: "float32", "bool".
std::string dtype_name(DType dtype);
std::optional<DType> dtype_from_name(std::string_view name);
// Bytes in an element; 0 for the types that a Tensor cannot hold.
size_t dtype_size(DType dtype);
// Whether `visit_dtype` takes it, and so whether all of runoff does.
bool is_plain(DType dtype);
// The bits of a narrow type, and 0 for any other. Only the engine computes with these. A Tensor
// holds each element in a byte of its own, an integer as int8 or uint8 would.
int narrow_bits(DType dtype);
// Of the plain types.
bool is_floating(DType dtype);

struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};
// A byte from a file may hold any value, which a C++ bool may not.
struct Bool {
  uint8_t byte;
};

float to_float(Float16 value);
float to_float(BFloat16 value);
// Both round to the nearest value, ties to even.
Float16 to_float16(float value);
BFloat16 to_bfloat16(float value);

// A cast that is defined for every value: floats saturate into integers, and NaN becomes 0.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Bool>) {
    return convert<To>(static_cast<uint8_t>(value.byte != 0));
  } else if constexpr (!std::is_arithmetic_v<From>) {
    return convert<To>(to_float(value));
  } else if constexpr (std::is_same_v<To, Bool>) {
    return Bool{static_cast<uint8_t>(value != 0)};
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) {
      return 0;
    }
    if (value >= static_cast<From>(Limits::max())) {
      return Limits::max();
    }
    return value <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// Calls `visitor` with a zero of the C++ type that stands for `dtype`.
template <class Visitor>
auto visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::float32:
      return visitor(float{});
    case DType::float64:
      return visitor(double{});
    case DType::float16:
      return visitor(Float16{});
    case DType::bfloat16:
      return visitor(BFloat16{});
    case DType::boolean:
      return visitor(Bool{});
    case DType::int8:
      return visitor(int8_t{});
    case DType::int16:
      return visitor(int16_t{});
    case DType::int32:
      return visitor(int32_t{});
    case DType::int64:
      return visitor(int64_t{});
    case DType::uint8:
      return visitor(uint8_t{});
    case DType::uint16:
      return visitor(uint16_t{});
    case DType::uint32:
      return visitor(uint32_t{});
    case DType::uint64:
      return visitor(uint64_t{});
    default:
      throw UnsupportedError("tensors of type {} are not supported", dtype_name(dtype));
  }
}

}  // namespace runoff
