#include "base/dtype.h"

#include <array>
#include <bit>

namespace runoff {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t size;
  int narrow_bits = 0;
};

// Indexed by ONNX's type number.
constexpr auto type_facts = std::to_array<TypeFacts>({
    {"undefined", 0},
    {"float32", 4},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"string", 0},
    {"bool", 1},
    {"float16", 2},
    {"float64", 8},
    {"uint32", 4},
    {"uint64", 8},
    {"complex64", 0},
    {"complex128", 0},
    {"bfloat16", 2},
    {"float8e4m3fn", 1, 8},
    {"float8e4m3fnuz", 1, 8},
    {"float8e5m2", 1, 8},
    {"float8e5m2fnuz", 1, 8},
    {"uint4", 1, 4},
    {"int4", 1, 4},
    {"float4e2m1", 1, 4},
    {"float8e8m0", 0},
    {"uint2", 1, 2},
    {"int2", 1, 2},
});

constexpr float smallest_float16 = 0x1p-24F;
constexpr uint32_t exponent_bias_gap = 127 - 15;

uint32_t shift_right_to_even(uint32_t bits, uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1U)) >> shift;
}

}  // namespace

std::string dtype_name(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return index < type_facts.size() ? std::string(type_facts[index].name)
                                   : text("type {}", static_cast<int32_t>(dtype));
}

std::optional<DType> dtype_from_name(std::string_view name) {
  for (size_t index = 0; index < type_facts.size(); ++index) {
    if (type_facts[index].name == name && is_plain(static_cast<DType>(index))) {
      return static_cast<DType>(index);
    }
  }
  return std::nullopt;
}

size_t dtype_size(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return index < type_facts.size() ? type_facts[index].size : 0;
}

int narrow_bits(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return index < type_facts.size() ? type_facts[index].narrow_bits : 0;
}

bool is_plain(DType dtype) {
  return dtype_size(dtype) != 0 && narrow_bits(dtype) == 0;
}

bool is_floating(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float64 || dtype == DType::float16 ||
         dtype == DType::bfloat16;
}

float to_float(Float16 value) {
  const uint32_t exponent = (value.bits >> 10U) & 0x1FU;
  const uint32_t fraction = value.bits & 0x3FFU;
  const uint32_t wide_exponent = exponent == 0x1F ? 0xFF : exponent + exponent_bias_gap;
  const float magnitude = exponent == 0
                              ? static_cast<float>(fraction) * smallest_float16
                              : std::bit_cast<float>(wide_exponent << 23U | fraction << 13U);
  return (value.bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

float to_float(BFloat16 value) {
  return std::bit_cast<float>(uint32_t{value.bits} << 16U);
}

Float16 to_float16(float value) {
  const float magnitude = std::fabs(value);
  uint32_t bits = 0;
  if (std::isnan(value)) {
    bits = 0x7E00;
  } else if (magnitude >= 0x1p16F) {
    bits = 0x7C00;
  } else if (magnitude < 0x1p-14F) {
    bits = static_cast<uint32_t>(std::nearbyint(magnitude / smallest_float16));
  } else {
    bits = shift_right_to_even(std::bit_cast<uint32_t>(magnitude), 13) - (exponent_bias_gap << 10U);
  }
  return {static_cast<uint16_t>(bits | (std::signbit(value) ? 0x8000U : 0))};
}

BFloat16 to_bfloat16(float value) {
  if (std::isnan(value)) {
    return {0x7FC0};
  }
  return {static_cast<uint16_t>(shift_right_to_even(std::bit_cast<uint32_t>(value), 16))};
}

}  // namespace runoff
