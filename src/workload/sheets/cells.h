// What the cells of a sheet mean: numbers, gaps and categories.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace runoff {

// Empty, or a usual word for a missing number, such as NA.
bool is_gap(std::string_view cell);
// A number with a thousands mark, a currency or a unit.
bool is_dressed_number(std::string_view cell);

// Spellings that differ only in case, or as 1 does from 1.0, are one category.
class Categories {
 public:
  Categories() = default;
  explicit Categories(const std::vector<std::string>& names);

  // As each was first spelled.
  const std::vector<std::string>& names() const { return names_; }
  std::optional<int64_t> find(const std::string& cell) const;
  int64_t add(const std::string& cell);
  // Whether two spellings have met.
  bool has_merged() const { return has_merged_; }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, int64_t> by_spelling_;
  std::unordered_map<std::string, int64_t> by_key_;
  bool has_merged_ = false;
};

// Numbers by value, and then words by the alphabet.
bool category_precedes(const std::string& left, const std::string& right);

}  // namespace runoff
