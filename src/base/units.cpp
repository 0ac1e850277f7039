#include "base/units.h"

#include <charconv>
#include <cmath>
#include <map>

#include "base/text.h"

namespace runoff {
namespace {

std::optional<double> scaled_amount(std::string_view typed,
                                    const std::map<std::string, double>& scales) {
  double number = 0;
  const char* end = typed.data() + typed.size();
  const auto [rest, fault] = std::from_chars(typed.data(), end, number);
  const auto scale = scales.find(lower(trim({rest, end})));
  if (fault != std::errc() || scale == scales.end() || number < 0 ||
      !std::isfinite(number * scale->second)) {
    return std::nullopt;
  }
  return number * scale->second;
}

}  // namespace

std::optional<double> parse_amount(std::string_view typed) {
  return scaled_amount(typed, {{"", 1}});
}

std::optional<double> parse_duration_ms(std::string_view typed) {
  return scaled_amount(
      typed, {{"ns", 1e-6}, {"us", 1e-3}, {"µs", 1e-3}, {"ms", 1}, {"s", 1e3}, {"min", 6e4}});
}

std::optional<double> parse_size_bytes(std::string_view typed) {
  return scaled_amount(typed, {{"b", 1},
                               {"kb", 1e3},
                               {"mb", 1e6},
                               {"gb", 1e9},
                               {"kib", 0x1p10},
                               {"mib", 0x1p20},
                               {"gib", 0x1p30}});
}

}  // namespace runoff
