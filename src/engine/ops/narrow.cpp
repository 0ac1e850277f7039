#include "engine/ops/narrow.h"

#include <algorithm>

namespace runoff::engine::ops {
namespace {

struct FloatFormat {
  int fraction_bits;
  int bias;
  unsigned sign;
  // The code of the largest finite value. The codes above it are infinity, if it has that, and NaN.
  unsigned largest;
  unsigned not_a_number;
  bool has_infinity = false;

  // Such a format has NaN in the place of minus zero.
  bool lacks_minus_zero() const { return not_a_number == sign && fraction_bits > 1; }
};

std::optional<FloatFormat> format_of(DType dtype) {
  switch (dtype) {
    case DType::float8e4m3fn:
      return FloatFormat{3, 7, 0x80, 0x7E, 0x7F};
    case DType::float8e4m3fnuz:
      return FloatFormat{3, 8, 0x80, 0x7F, 0x80};
    case DType::float8e5m2:
      return FloatFormat{2, 15, 0x80, 0x7B, 0x7F, true};
    case DType::float8e5m2fnuz:
      return FloatFormat{2, 16, 0x80, 0x7F, 0x80};
    case DType::float4e2m1:
      // It has no NaN, and takes minus zero for one.
      return FloatFormat{1, 1, 0x8, 0x7, 0x8};
    default:
      return std::nullopt;
  }
}

bool has_sign(DType integer) {
  return integer == DType::int4 || integer == DType::int2;
}

}  // namespace

bool is_narrow_float(DType dtype) {
  return format_of(dtype).has_value();
}

double decode_narrow(DType dtype, uint8_t code) {
  const std::optional<FloatFormat> format = format_of(dtype);
  if (!format) {
    return has_sign(dtype) ? convert<double>(static_cast<int8_t>(code)) : code;
  }
  const unsigned magnitude = code & (format->sign - 1);
  const double sign = (code & format->sign) == 0 ? 1 : -1;
  if (format->has_infinity && magnitude == format->largest + 1) {
    return sign * std::numeric_limits<double>::infinity();
  }
  if (magnitude > format->largest || (format->lacks_minus_zero() && code == format->sign)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  const int steps = 1 << format->fraction_bits;
  const int exponent = std::max(static_cast<int>(magnitude) / steps, 1);
  return sign * std::ldexp(static_cast<int>(magnitude) - (exponent - 1) * steps,
                           exponent - format->bias - format->fraction_bits);
}

uint8_t encode_narrow(DType dtype, double value, bool saturates) {
  const std::optional<FloatFormat> format = format_of(dtype);
  if (!format) {
    const uint64_t span = uint64_t{1} << static_cast<unsigned>(narrow_bits(dtype));
    const uint64_t sign = has_sign(dtype) ? span / 2 : 0;
    return static_cast<uint8_t>(((static_cast<uint64_t>(convert<int64_t>(value)) % span) ^ sign) -
                                sign);
  }
  if (std::isnan(value)) {
    return format->not_a_number;
  }
  constexpr double beyond_all = 0x1p20;
  const double magnitude = std::min(std::abs(value), beyond_all);
  const int exponent = std::max(std::ilogb(magnitude), 1 - format->bias);
  // A fraction that rounds up to the next power of two carries into the exponent.
  auto code = static_cast<unsigned>(
      std::nearbyint(std::ldexp(magnitude, format->fraction_bits - exponent)) +
      std::ldexp(exponent + format->bias - 1, format->fraction_bits));
  if (code > format->largest) {
    const bool clamps = saturates || dtype == DType::float4e2m1;
    code = clamps                 ? format->largest
           : format->has_infinity ? format->largest + 1
                                  : format->not_a_number;
  }
  const bool is_negative = std::signbit(value) && (code != 0 || !format->lacks_minus_zero());
  return code | (is_negative ? format->sign : 0);
}

}  // namespace runoff::engine::ops
