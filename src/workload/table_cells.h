// What the cells of a table mean: numbers in any locale, and the usual names of columns.
#pragma once

#include <array>

#include "base/tensor.h"
#include "workload/csv.h"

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

// Puts a table's numbers into tensors, and makes sure that no thousands mark passed for a decimal.
class NumberReader {
 public:
  explicit NumberReader(const CsvReader& table) : table_(table) {}

  // Throws InputError if the cell is no number, or one that the tensor's type cannot hold.
  void store(const CsvRow& row, size_t column, Tensor& tensor, int64_t index);
  // After the last cell.
  void check_marks() const;

 private:
  struct Mark {
    // The first cell that has it, and its place. Empty if there is none.
    std::string example;
    std::string place;
    // Some cell has it where no thousands mark could stand.
    bool is_decimal = false;
  };

  const CsvReader& table_;
  Mark point_;
  Mark comma_;
};

}  // namespace runoff
