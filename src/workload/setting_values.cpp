#include "workload/setting_values.h"

#include <charconv>
#include <cmath>

namespace runoff {

void refuse(const Setting& setting, const std::string& wanted) {
  throw InputError("{} takes {}, not \"{}\"", setting.origin, wanted,
                   one_line(join(setting.values, ","), 60));
}

std::string word(const Setting& setting) {
  if (setting.values.size() != 1) {
    refuse(setting, "one value");
  }
  return setting.values[0];
}

std::optional<double> finite_number(const std::string& spelled) {
  const std::string digits = trim(spelled);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  const bool whole = error == std::errc() && end == digits.data() + digits.size();
  return whole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

double number(const Setting& setting, double least, double most) {
  const std::optional<double> value = finite_number(word(setting));
  if (!value || *value < least || *value > most) {
    refuse(setting, text("a number from {:g} to {:g}", least, most));
  }
  return *value;
}

int64_t integer(const Setting& setting, int64_t least, int64_t most) {
  const std::optional<int64_t> value = parse_integer(trim(word(setting)));
  if (!value || *value < least || *value > most) {
    refuse(setting, text("a whole number from {} to {}", least, most));
  }
  return *value;
}

}  // namespace runoff
