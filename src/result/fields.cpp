#include "result/fields.h"

namespace runoff {
namespace {

// Doubles hold every count up to here.
constexpr double largest_count = 1e15;

}  // namespace

Fields::Fields(const Document& value, std::string place)
    : value_(&value), place_(std::move(place)) {
  if (!value.is_object() && !value.is_null()) {
    throw InputError("{} is not an object", place_.empty() ? "it" : place_);
  }
}

const Document& Fields::member(const std::string& key) const {
  static const Document nothing;
  const auto found = value_->find(key);
  return found == value_->end() ? nothing : *found;
}

std::string Fields::place_of(const std::string& key) const {
  return (place_.empty() ? "" : place_ + ".") + one_line(key, 40);
}

std::vector<std::string> Fields::keys() const {
  std::vector<std::string> names;
  for (const auto& item : value_->items()) {
    names.push_back(item.key());
  }
  return names;
}

Fields Fields::object(const std::string& key) const {
  return {member(key), place_of(key)};
}

std::vector<Fields> Fields::objects(const char* key) const {
  const Document& list = member(key);
  if (!list.is_array() && !list.is_null()) {
    refuse(key, "is not a list");
  }
  std::vector<Fields> items;
  for (const Document& item : list) {
    items.emplace_back(item, text("{}[{}]", place_of(key), items.size()));
  }
  return items;
}

void Fields::refuse(const std::string& key, const std::string& fault) const {
  throw InputError("{} {}", place_of(key), fault);
}

bool Fields::take(const Document& value, std::string& target) {
  target = value.is_string() ? value.get<std::string>() : "";
  return value.is_string();
}

bool Fields::take(const Document& value, bool& target) {
  target = value == true;
  return value.is_boolean();
}

bool Fields::take(const Document& value, double& target) {
  target = value.is_number() ? value.get<double>() : 0;
  return value.is_number();
}

bool Fields::take(const Document& value, int64_t& target) {
  double number = 0;
  const bool whole =
      take(value, number) && number >= 0 && number <= largest_count && number == std::floor(number);
  target = convert<int64_t>(number);
  return whole;
}

bool Fields::take(const Document& value, int& target) {
  int64_t wide = 0;
  const bool fits = take(value, wide) && wide <= std::numeric_limits<int>::max();
  target = fits ? static_cast<int>(wide) : 0;
  return fits;
}

bool Fields::take(const Document& value, uint64_t& target) {
  target = value.is_number_unsigned() ? value.get<uint64_t>() : 0;
  return value.is_number_unsigned();
}

}  // namespace runoff
