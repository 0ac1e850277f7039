// Reads CSV row by row, as spreadsheets and data frames write it.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace runoff {

inline constexpr size_t max_csv_columns = size_t{1} << 20U;

struct CsvRow {
  // Where it starts, from 1.
  int64_t line = 0;
  // Without their quotes, but with any blanks.
  std::vector<std::string> cells;
};

// A copy reads on from the same place.
class CsvReader {
 public:
  // `content` must outlive it. `name` is for messages. The separator is the first of tab,
  // semicolon, comma and bar that splits the first rows evenly, unless a line "sep=;" states it.
  CsvReader(std::string_view content, std::string name);
  // With this separator, unless such a line states another.
  CsvReader(std::string_view content, std::string name, char separator);

  // False at the end. Passes over empty rows. Every row gets as many cells as the first has.
  bool next(CsvRow& row);
  // The same, as the row is. It does not count as the first.
  bool next_of_any_width(CsvRow& row);
  // Whatever quotes it holds.
  void pass_line();
  size_t unread_bytes() const { return rest_.size(); }
  // That it has passed over.
  int64_t empty_rows() const { return empty_rows_; }

  const std::string& name() const { return name_; }
  // A line break if there is one column.
  char separator() const { return separator_; }
  // "table.csv, line 3, column 2". `column` counts from 0.
  std::string place(int64_t line, size_t column) const;

 private:
  struct Trial {
    int rows;
    bool allows_stray_quotes;
  };

  void take_statement();
  void choose_separator();
  // Of the first rows; 0 if they are malformed or uneven.
  size_t width_with(char separator, Trial trial) const;
  void read_cells(CsvRow& row);
  // Returns false, and reads nothing, unless the row is a line with no quote.
  bool read_plain_cells(CsvRow& row);
  std::string read_quoted(size_t column);
  size_t blank_bytes() const;
  // Whether it passed one.
  bool pass_line_break();

  std::string_view rest_;
  std::string name_;
  char separator_ = '\n';
  int64_t line_ = 1;
  int64_t empty_rows_ = 0;
  // One in a cell that is not quoted.
  bool met_stray_quote_ = false;
  // Of the first row: its line, its cells, and those up to the last that is not empty.
  int64_t first_line_ = 0;
  size_t width_ = 0;
  size_t filled_width_ = 0;
};

}  // namespace runoff
