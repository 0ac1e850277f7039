#include "workload/sheets/sheet.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "os/interrupt.h"
#include "workload/table_cells.h"

namespace runoff {
namespace {

using Kind = SheetColumn::Kind;

constexpr float no_value = std::numeric_limits<float>::quiet_NaN();

// What the first rows of a column hold.
struct Evidence {
  int64_t numbers = 0;
  int64_t words = 0;
  int64_t dressed = 0;
  bool has_thousands = false;
  std::set<std::string> distinct;

  void add(const std::string& cell, bool keeps_truths) {
    if (is_gap(cell)) {
      return;
    }
    const bool is_truth = lower(trim(cell)) == "true" || lower(trim(cell)) == "false";
    if (parse_number(cell) && !(keeps_truths && is_truth)) {
      ++numbers;
      return;
    }
    ++words;
    if (is_dressed_number(cell)) {
      ++dressed;
      has_thousands = has_thousands || (contains(cell, ".") && contains(cell, ","));
      distinct.insert(cell);
    }
  }

  // A column of numbers with some slips must not pass for categories.
  Kind verdict() const {
    constexpr size_t most_coded_categories = 12;
    const bool are_amounts = has_thousands || distinct.size() > most_coded_categories;
    if (numbers + words == 0) {
      return Kind::undecided;
    }
    return 2 * (numbers + (are_amounts ? dressed : 0)) > numbers + words ? Kind::numbers
                                                                         : Kind::categories;
  }
};

class SheetReader {
 public:
  SheetReader(TextFile& file, const Header& header, std::vector<SheetColumn> columns)
      : file_(file), header_(header), reader_(header.rows), sheet_{std::move(columns)} {}

  Sheet read() {
    decide_kinds();
    const int64_t width = std::ssize(sheet_.columns);
    // A row has a separator for each column, so a file of empty lines asks for no more.
    const int64_t most_rows = std::min<int64_t>(
        file_.count_lines(), std::ssize(file_.content()) / std::max<int64_t>(width / 2, 1) + 1);
    const std::shared_ptr<std::byte> memory =
        allocate_aligned(TensorType{DType::float32, {most_rows, width}}.byte_size());
    sheet_.lines.reserve(most_rows);
    auto* next = reinterpret_cast<float*>(memory.get());
    for (CsvRow row; reader_.next(row); file_.forget_before(reader_.unread_bytes())) {
      os::throw_if_interrupted();
      if (std::ssize(sheet_.lines) == most_rows) {
        throw InputError(
            "{}, line {}: most rows are shorter than the header; give each a cell "
            "for every column",
            file_.name(), row.line);
      }
      if (reader_.unread_bytes() < footer_bytes && folded(row.cells[0]).starts_with("total") &&
          is_footer(row)) {
        throw InputError("{}, line {}, column 1: the row holds totals; remove it", file_.name(),
                         row.line);
      }
      for (SheetColumn& column : sheet_.columns) {
        *next++ = value_of(column, row);
      }
      sheet_.lines.push_back(row.line);
      sheet_.empty_rows = reader_.empty_rows() - header_.rows.empty_rows();
    }
    marks_.check(reader_.separator());
    if (sheet_.lines.empty()) {
      throw InputError("{} has no row below its header on line {}; add some", file_.name(),
                       header_.line);
    }
    sheet_.values =
        Tensor::view({DType::float32, {std::ssize(sheet_.lines), width}}, memory.get(), memory);
    return std::move(sheet_);
  }

 private:
  static constexpr size_t footer_bytes = 256;

  // Unless it is a category like the others.
  bool is_footer(const CsvRow& row) const {
    const std::string word = folded(row.cells[0]);
    const auto is_known = [&](const SheetColumn& column) {
      return column.place == 0 && column.categories.find(row.cells[0]);
    };
    return (word == "total" || word == "totals" || word == "total:") &&
           std::ranges::none_of(sheet_.columns, is_known);
  }

  void decide_kinds() {
    constexpr int rows_sampled = 1000;
    std::vector<Evidence> evidence(sheet_.columns.size());
    CsvReader early = reader_;
    CsvRow row;
    for (int count = 0; count < rows_sampled && early.next(row); ++count) {
      for (size_t index = 0; index < evidence.size(); ++index) {
        const SheetColumn& column = sheet_.columns[index];
        if (column.kind == Kind::undecided) {
          evidence[index].add(row.cells[column.place], column.keeps_truths);
        }
      }
    }
    for (size_t index = 0; index < evidence.size(); ++index) {
      Kind& kind = sheet_.columns[index].kind;
      kind = kind == Kind::undecided ? evidence[index].verdict() : kind;
    }
  }

  float value_of(SheetColumn& column, const CsvRow& row) {
    const std::string& cell = row.cells[column.place];
    if (column.kind == Kind::undecided) {
      Evidence first;
      first.add(cell, column.keeps_truths);
      column.kind = first.verdict();
    }
    if (column.kind == Kind::numbers || column.kind == Kind::undecided) {
      return number_in(column, cell, row.line);
    }
    if (column.kind == Kind::free_text) {
      return no_value;
    }
    // Among categories, "NA" or "None" may be one.
    if (cell.find_first_not_of(" \t") == std::string::npos) {
      ++column.gaps;
      return no_value;
    }
    if (!column.is_closed) {
      const int64_t index = column.categories.add(cell);
      column.kind = static_cast<size_t>(index) < max_categories ? column.kind : Kind::free_text;
      return static_cast<float>(index);
    }
    const std::optional<int64_t> index = column.categories.find(cell);
    if (!index && column.unknown++ == 0) {
      column.first_unknown = text("\"{}\" on line {}", one_line(as_utf8(cell), 40), row.line);
    }
    return index ? static_cast<float>(*index) : no_value;
  }

  // The quick way, for a number with nothing around it.
  bool parse_plainly(std::string_view cell, double& value) const {
    std::array<char, 32> copy;
    if (reads_commas_ && cell.size() <= copy.size()) {
      std::ranges::replace_copy(cell, copy.begin(), ',', '.');
      cell = {copy.data(), cell.size()};
    }
    const auto parsed = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    return parsed.ec == std::errc() && parsed.ptr == cell.data() + cell.size();
  }

  float number_in(SheetColumn& column, std::string_view cell, int64_t line) {
    const auto place = [&] { return cell_place(header_, line, column.place); };
    double value = 0;
    if (!parse_plainly(cell, value)) {
      const std::optional<double> spelled = parse_number(cell);
      if (!spelled && !is_gap(cell)) {
        throw InputError("{}: \"{}\" is not a number, as most of that column is; {}", place(),
                         one_line(as_utf8(cell), 40),
                         is_dressed_number(cell)
                             ? "write plain numbers, with no unit or thousands mark"
                             : "correct it or leave it empty, or train with --categorical");
      }
      value = spelled.value_or(no_value);
      marks_.note(trim(cell), place);
      reads_commas_ = reads_commas_ || contains(cell, ",");
    } else if (reads_commas_ || !marks_.has_decimal_point()) {
      marks_.note(cell, place);
    }
    if (std::abs(value) > std::numeric_limits<float>::max()) {
      throw InputError("{}: {} is too large for a float; correct it, or leave it empty", place(),
                       one_line(cell, 40));
    }
    column.gaps += std::isnan(value) ? 1 : 0;
    return static_cast<float>(value);
  }

  TextFile& file_;
  const Header& header_;
  CsvReader reader_;
  Sheet sheet_;
  DecimalMarks marks_;
  bool reads_commas_ = false;
};

}  // namespace

std::string cell_place(const Header& header, int64_t line, size_t place) {
  return text("{} (\"{}\")", header.rows.place(line, place), one_line(header.titles[place], 40));
}

Sheet read_sheet(TextFile& file, const Header& header, std::vector<SheetColumn> columns) {
  return SheetReader(file, header, std::move(columns)).read();
}

}  // namespace runoff
