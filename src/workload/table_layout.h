// Works out what a table's columns are for: which input each feeds, and which holds the labels.
#pragma once

#include "graph/graph.h"
#include "workload/sheets/csv.h"

namespace runoff {

struct ColumnGroup {
  ValueInfo input;
  std::vector<size_t> columns;
};

struct TableLayout {
  bool has_header = false;
  // Without the header.
  size_t rows = 0;
  std::vector<ColumnGroup> groups;
  std::optional<size_t> label_column;
};

// The shape of an input in one call, if each row gives it `columns` values. Nothing if they do not
// fit. A batch that is still open has one row.
std::optional<Shape> shape_for_columns(const ValueInfo& input, size_t columns);

// Reads the table through. Throws InputError where more than one reading is likely.
TableLayout lay_out_table(const CsvReader& table, const std::vector<ValueInfo>& inputs,
                          std::vector<std::string>& notes);

}  // namespace runoff
