// A table whose rows may end in running text instead of cells, and its form in a terminal.
#pragma once

#include "report/style.h"

namespace runoff {

enum class Align { left, right };

struct Column {
  std::string heading;
  Align align = Align::left;
};

struct Cell {
  std::string words;
  Tone tone = Tone::plain;
};

class Table {
 public:
  struct Row {
    std::vector<Cell> cells;
    Cell rest;
  };

  explicit Table(std::vector<Column> columns);

  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<Row>& rows() const { return rows_; }
  bool has_headings() const;

  // `rest` follows the cells, wrapped to the terminal's width.
  void add(std::vector<Cell> cells, Cell rest = {});
  size_t width() const;
  // Drops the columns with these headings, in this order, until the table fits.
  void fit(const Style& style, const std::vector<std::string>& dispensable);
  std::string render(const Style& style) const;

 private:
  std::string render_row(const Row& row, const Style& style) const;

  std::vector<Column> columns_;
  std::vector<size_t> widths_;
  std::vector<Row> rows_;
};

}  // namespace runoff
