#include "workload/sheets/csv.h"

#include <algorithm>

namespace runoff {
namespace {

// A comma comes after a semicolon because it may be a decimal mark.
constexpr std::string_view separators = "\t;,|";
constexpr int rows_surveyed = 100;

size_t filled_width(const std::vector<std::string>& cells) {
  size_t width = cells.size();
  while (width > 0 && trim(cells[width - 1]).empty()) {
    --width;
  }
  return width;
}

}  // namespace

CsvReader::CsvReader(std::string_view content, std::string name, char separator)
    : rest_(content), name_(std::move(name)), separator_(separator) {
  // Reading all of a large file here would keep it in memory.
  constexpr size_t bytes_sniffed = size_t{1} << 20U;
  if (content.substr(0, bytes_sniffed).find('\0') != std::string_view::npos) {
    throw InputError("{} is not plain text; save it as CSV in UTF-8", name_);
  }
  take_statement();
}

CsvReader::CsvReader(std::string_view content, std::string name)
    : CsvReader(content, std::move(name), '\n') {
  if (rest_.size() == content.size()) {
    choose_separator();
  }
}

void CsvReader::take_statement() {
  constexpr std::string_view statement = "sep=";
  const std::string_view first_line = rest_.substr(0, rest_.find_first_of("\r\n"));
  if (first_line.starts_with(statement) && first_line.size() == statement.size() + 1) {
    separator_ = first_line.back();
    rest_.remove_prefix(first_line.size());
  }
}

void CsvReader::choose_separator() {
  // A stray quote suggests that the separator lay inside a quoted cell. If none fits all the rows,
  // the one that fits the first will point to the fault.
  for (const Trial trial :
       {Trial{rows_surveyed, false}, Trial{rows_surveyed, true}, Trial{1, true}}) {
    for (const char separator : separators) {
      if (width_with(separator, trial) > 1) {
        separator_ = separator;
        return;
      }
    }
  }
}

size_t CsvReader::width_with(char separator, Trial trial) const {
  CsvReader reader = *this;
  reader.separator_ = separator;
  CsvRow row;
  try {
    while (trial.rows > 0 && reader.next(row)) {
      --trial.rows;
    }
  } catch (const InputError&) {
    return 0;
  }
  return reader.met_stray_quote_ && !trial.allows_stray_quotes ? 0 : reader.width_;
}

std::string CsvReader::place(int64_t line, size_t column) const {
  return text("{}, line {}, column {}", name_, line, column + 1);
}

bool CsvReader::next_of_any_width(CsvRow& row) {
  while (!rest_.empty()) {
    if (!read_plain_cells(row)) {
      read_cells(row);
    }
    if (filled_width(row.cells) > 0) {
      return true;
    }
    ++empty_rows_;
  }
  return false;
}

void CsvReader::pass_line() {
  rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
  pass_line_break();
}

bool CsvReader::next(CsvRow& row) {
  if (!next_of_any_width(row)) {
    return false;
  }
  const size_t filled = filled_width(row.cells);
  if (width_ == 0) {
    first_line_ = row.line;
    width_ = row.cells.size();
    filled_width_ = filled;
  }
  if (filled > width_ || row.cells.size() < filled_width_) {
    throw InputError(
        "{}, line {} has {}, but line {} has {}; remove any title or footer, and put quotes "
        "around a cell that holds the separator",
        name_, row.line, counted(std::ssize(row.cells), "column"), first_line_, width_);
  }
  row.cells.resize(width_);
  return true;
}

size_t CsvReader::blank_bytes() const {
  return separator_ == ' ' ? 0 : std::min(rest_.find_first_not_of(' '), rest_.size());
}

bool CsvReader::pass_line_break() {
  if (!rest_.starts_with('\r') && !rest_.starts_with('\n')) {
    return false;
  }
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  ++line_;
  return true;
}

// The cells keep their memory from row to row.
bool CsvReader::read_plain_cells(CsvRow& row) {
  constexpr size_t longest_line = 4096;
  const size_t end = rest_.substr(0, longest_line).find('\n');
  std::string_view line = rest_.substr(0, end);
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  if (end == std::string_view::npos || line.find('"') != std::string_view::npos ||
      line.find('\r') != std::string_view::npos) {
    return false;
  }
  size_t count = 0;
  for (size_t length = 0; length != std::string_view::npos; line.remove_prefix(length + 1)) {
    length = line.find(separator_);
    (count < row.cells.size() ? row.cells[count] : row.cells.emplace_back()) =
        line.substr(0, length);
    ++count;
  }
  row.cells.resize(count);
  row.line = line_++;
  rest_.remove_prefix(end + 1);
  return true;
}

void CsvReader::read_cells(CsvRow& row) {
  const auto ends_cell = [&](char letter) {
    return letter == separator_ || letter == '\r' || letter == '\n';
  };
  row.line = line_;
  row.cells.clear();
  while (true) {
    const size_t column = row.cells.size();
    if (column == max_csv_columns) {
      throw InputError("{}, line {} has more than the limit of {} columns", name_, row.line,
                       max_csv_columns);
    }
    if (rest_.substr(blank_bytes()).starts_with('"')) {
      row.cells.push_back(read_quoted(column));
    } else {
      row.cells.emplace_back(rest_.begin(), std::ranges::find_if(rest_, ends_cell));
      rest_.remove_prefix(row.cells.back().size());
      met_stray_quote_ = met_stray_quote_ || row.cells.back().find('"') != std::string::npos;
    }
    if (rest_.empty() || pass_line_break()) {
      return;
    }
    if (rest_[0] != separator_) {
      throw InputError("{}: text follows the closing quote; write \"\" for a quote inside quotes",
                       place(line_, column));
    }
    rest_.remove_prefix(1);
  }
}

std::string CsvReader::read_quoted(size_t column) {
  const int64_t opened_at = line_;
  rest_.remove_prefix(blank_bytes() + 1);
  std::string cell;
  while (!rest_.starts_with('"') || rest_.starts_with("\"\"")) {
    if (rest_.empty()) {
      throw InputError("{}: the quote is never closed", place(opened_at, column));
    }
    const std::string_view before = rest_;
    if (pass_line_break()) {
      cell += before.substr(0, before.size() - rest_.size());
    } else {
      cell += rest_[0];
      rest_.remove_prefix(rest_[0] == '"' ? 2 : 1);
    }
  }
  rest_.remove_prefix(1);
  rest_.remove_prefix(blank_bytes());
  return cell;
}

}  // namespace runoff
