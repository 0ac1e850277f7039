// A table with a header, read into one matrix of floats in one pass.
#pragma once

#include "workload/sheets/cells.h"
#include "workload/sheets/header.h"
#include "workload/sheets/text_file.h"

namespace runoff {

// A column with more is free text.
inline constexpr size_t max_categories = 10'000;

struct SheetColumn {
  enum class Kind { undecided, numbers, categories, free_text };

  // Among the header's titles.
  size_t place = 0;
  Kind kind = Kind::undecided;
  // The matrix holds positions among these.
  Categories categories;
  // Whether other categories count as unknown, and are not added.
  bool is_closed = false;
  // Whether true and false, which are otherwise numbers, are categories.
  bool keeps_truths = false;

  // These cells are NaN.
  int64_t gaps = 0;
  int64_t unknown = 0;
  std::string first_unknown;
};

struct Sheet {
  std::vector<SheetColumn> columns;
  // [rows, columns].
  Tensor values;
  // Where each row starts in the file.
  std::vector<int64_t> lines;
  // Passed over between the header and the last row.
  int64_t empty_rows = 0;
};

// The first rows decide each kind that is left open. Throws InputError, naming the line and the
// column, for a cell that does not fit its kind.
Sheet read_sheet(TextFile& file, const Header& header, std::vector<SheetColumn> columns);

// `data.csv, line 3, column "age"`.
std::string cell_place(const Header& header, int64_t line, size_t place);

}  // namespace runoff
