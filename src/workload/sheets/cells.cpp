#include "workload/sheets/cells.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "workload/sheets/header.h"
#include "workload/sheets/text_file.h"
#include "workload/table_cells.h"

namespace runoff {
namespace {

std::optional<double> finite_value(const std::string& key) {
  const std::optional<double> value =
      key == "true" || key == "false" ? std::nullopt : parse_number(key);
  // Longer codes would lose digits.
  constexpr double exact_below = 1e15;
  return value && std::abs(*value) < exact_below ? value : std::nullopt;
}

std::string category_key(const std::string& cell) {
  const std::string key = folded(cell);
  const std::optional<double> value = finite_value(key);
  return value ? text("{}", *value + 0.0) : key;
}

}  // namespace

bool is_gap(std::string_view cell) {
  constexpr auto words = std::to_array<std::string_view>(
      {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "--", "missing"});
  return std::ranges::count(words, lower(trim(cell))) != 0;
}

bool is_dressed_number(std::string_view cell) {
  std::string rest = folded(cell);
  for (const std::string_view sign : {"-", "+", "$", "€", "£", "¥", "-", " "}) {
    rest.erase(0, rest.starts_with(sign) ? sign.size() : 0);
  }
  constexpr std::string_view digits = "0123456789";
  const size_t end = std::min(rest.find_first_not_of("0123456789.,' "), rest.size());
  constexpr size_t longest_unit = 6;
  return rest.find_first_of(digits) == 0 && rest.size() - end <= longest_unit &&
         rest.find_first_of(digits, end) == std::string::npos &&
         // A date.
         (std::ranges::count(rest, '.') != 2 || rest.rfind('.') - rest.find('.') == 4);
}

Categories::Categories(const std::vector<std::string>& names) : names_(names) {
  for (int64_t index = 0; index < std::ssize(names); ++index) {
    by_spelling_.emplace(names[index], index);
    by_key_.emplace(category_key(names[index]), index);
  }
}

std::optional<int64_t> Categories::find(const std::string& cell) const {
  if (const auto found = by_spelling_.find(cell); found != by_spelling_.end()) {
    return found->second;
  }
  const auto found = by_key_.find(category_key(cell));
  return found == by_key_.end() ? std::nullopt : std::optional(found->second);
}

int64_t Categories::add(const std::string& cell) {
  if (const auto found = by_spelling_.find(cell); found != by_spelling_.end()) {
    return found->second;
  }
  const auto [entry, is_new] = by_key_.try_emplace(category_key(cell), std::ssize(names_));
  const std::string spelled = trim(as_utf8(cell));
  const bool is_number = finite_value(entry->first).has_value();
  if (is_new) {
    // 007 stays as it is.
    names_.push_back(is_number && spelled.find_first_of(",.") != std::string::npos ? entry->first
                                                                                   : spelled);
  }
  has_merged_ = has_merged_ || (!is_number && names_[entry->second] != spelled);
  return by_spelling_[cell] = entry->second;
}

bool category_precedes(const std::string& left, const std::string& right) {
  const auto rank = [](const std::string& name) {
    const std::string key = folded(name);
    return std::pair(finite_value(key).value_or(HUGE_VAL), key);
  };
  return rank(left) < rank(right);
}

}  // namespace runoff
