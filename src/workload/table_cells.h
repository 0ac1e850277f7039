// What the cells of a table mean: numbers in any locale, and the usual names of columns.
#pragma once

#include <algorithm>
#include <array>

#include "base/tensor.h"
#include "workload/sheets/csv.h"

namespace runoff {

// With a decimal point or comma, and no other mark. Also nan, inf, true and false.
std::optional<double> parse_number(std::string_view cell);

// Without blanks, capitals, or the # that NumPy puts before a header.
std::string column_title(std::string_view cell);
// The likeliest first.
inline constexpr std::array label_titles = {"label", "labels", "target", "class", "category", "y"};
// These take such a title.
bool titles_labels(const std::string& title);
bool titles_row_names(const std::string& title);
bool titles_text(const std::string& title);
std::optional<size_t> find_label_column(const std::vector<std::string>& titles);

// Trims them. If all are numbers, it empties those such as nan, and writes 1.0 as 1.
void tidy_labels(std::vector<std::string>& labels);

// Makes sure that no thousands mark in a table's numbers passed for a decimal one.
class DecimalMarks {
 public:
  // `place` says where the number is.
  template <class Place>
  void note(std::string_view number, const Place& place) {
    const auto is_mark = [](char letter) { return letter == '.' || letter == ','; };
    if (const size_t at = std::ranges::find_if(number, is_mark) - number.begin();
        at < number.size()) {
      Mark& mark = number[at] == '.' ? point_ : comma_;
      if (mark.example.empty()) {
        mark = {one_line(number, 40), place()};
      }
      mark.is_decimal = mark.is_decimal || !may_be_thousands(number, at);
    }
  }
  // Further points then tell nothing.
  bool has_decimal_point() const { return point_.is_decimal; }
  // After the last cell.
  void check(char separator) const;

 private:
  struct Mark {
    // The first cell that has it, and its place. Empty if there is none.
    std::string example;
    std::string place;
    // Some cell has it where no thousands mark could stand.
    bool is_decimal = false;
  };

  // As 1,234 or 12.345 may be.
  static bool may_be_thousands(std::string_view number, size_t mark);

  Mark point_;
  Mark comma_;
};

// Puts a table's numbers into tensors.
class NumberReader {
 public:
  explicit NumberReader(const CsvReader& table) : table_(table) {}

  // Throws InputError if the cell is no number, or one that the tensor's type cannot hold.
  void store(const CsvRow& row, size_t column, Tensor& tensor, int64_t index);
  // After the last cell.
  void check_marks() const { marks_.check(table_.separator()); }

 private:
  const CsvReader& table_;
  DecimalMarks marks_;
};

}  // namespace runoff
