#include "report/table.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"

namespace runoff {
namespace {

constexpr size_t gap = 2;
constexpr size_t widest_cell = 48;
// Running text that would be narrower starts on a line of its own.
constexpr size_t narrowest_text = 40;

std::string clipped(const std::string& words) {
  return display_width(words) > widest_cell || contains(words, "\n") ? one_line(words, widest_cell)
                                                                     : printable(words);
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (const Column& column : columns_) {
    widths_.push_back(display_width(clipped(column.heading)));
  }
}

bool Table::has_headings() const {
  return std::ranges::any_of(columns_, [](const Column& one) { return !one.heading.empty(); });
}

void Table::add(std::vector<Cell> cells, Cell rest) {
  for (size_t index = 0; index < cells.size(); ++index) {
    widths_.at(index) = std::max(widths_.at(index), display_width(clipped(cells[index].words)));
  }
  rows_.push_back({std::move(cells), std::move(rest)});
}

size_t Table::width() const {
  return std::accumulate(widths_.begin(), widths_.end(), gap * widths_.size());
}

void Table::fit(const Style& style, const std::vector<std::string>& dispensable) {
  for (const std::string& heading : dispensable) {
    const auto index = std::ranges::find(columns_, heading, &Column::heading) - columns_.begin();
    if (width() <= style.columns || index == std::ssize(columns_)) {
      continue;
    }
    columns_.erase(columns_.begin() + index);
    widths_.erase(widths_.begin() + index);
    for (Row& row : rows_) {
      if (index < std::ssize(row.cells)) {
        row.cells.erase(row.cells.begin() + index);
      }
    }
  }
}

std::string Table::render_row(const Row& row, const Style& style) const {
  std::string out;
  size_t used = 0;
  size_t owed = 0;  // Spaces are written only before text, so that no line ends in them.
  const auto write = [&](const std::string& words, Tone tone) {
    if (!words.empty()) {
      out += std::string(std::exchange(owed, 0), ' ') + style.paint(words, tone);
    }
  };
  for (size_t index = 0; index < row.cells.size(); ++index) {
    const Cell cell{clipped(row.cells[index].words), row.cells[index].tone};
    const size_t padding = widths_[index] - display_width(cell.words);
    const bool right = columns_[index].align == Align::right;
    owed += gap + (right ? padding : 0);
    write(cell.words, cell.tone);
    owed += right ? 0 : padding;
    used += gap + widths_[index];
  }
  if (row.rest.words.empty()) {
    return out + "\n";
  }
  owed += gap;
  size_t indent = used + gap;
  if (indent + narrowest_text > style.columns) {
    out += "\n";
    owed = indent = 2 * gap;
  }
  for (const std::string& line : wrap(row.rest.words, style.columns - indent)) {
    write(line, row.rest.tone);
    out += "\n";
    owed = indent;
  }
  return out;
}

std::string Table::render(const Style& style) const {
  Row headings;
  for (const Column& column : columns_) {
    headings.cells.push_back({column.heading, Tone::faint});
  }
  std::string out = has_headings() ? render_row(headings, style) : "";
  for (const Row& row : rows_) {
    out += render_row(row, style);
  }
  return out;
}

}  // namespace runoff
