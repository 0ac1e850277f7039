// The value of a setting. Each function throws InputError, saying what the setting takes.
#pragma once

#include <algorithm>

#include "workload/settings.h"

namespace runoff {

[[noreturn]] void refuse(const Setting& setting, const std::string& wanted);
std::string word(const Setting& setting);
double number(const Setting& setting, double least, double most);
int64_t integer(const Setting& setting, int64_t least, int64_t most);
std::optional<double> finite_number(const std::string& spelled);

// `names` are in the order of the enumeration.
template <class Choice>
void choose(const Setting& setting, std::span<const char* const> names, Choice& target) {
  const auto found = std::ranges::find(names, lower(trim(word(setting))));
  if (found == names.end()) {
    refuse(setting, join({names.begin(), names.end() - 1}, ", ") + text(" or {}", names.back()));
  }
  target = static_cast<Choice>(found - names.begin());
}

}  // namespace runoff
