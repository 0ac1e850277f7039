#include "workload/table_cells.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace runoff {
namespace {

// From here on, a double has lost digits of a whole number.
constexpr double inexact_from = 0x1p53;

bool is_whole(double value) {
  return std::abs(value) < inexact_from && value == std::trunc(value);
}

template <class Element>
bool store_exactly(const std::string& cell, double value, Element& element) {
  if constexpr (std::is_same_v<Element, uint64_t>) {
    const char* end = cell.data() + cell.size();
    const auto parsed = std::from_chars(cell.data(), end, element);
    if (parsed.ec == std::errc() && parsed.ptr == end) {
      return true;
    }
  }
  if constexpr (std::is_same_v<Element, int64_t>) {
    if (const auto whole = parse_integer(cell)) {
      element = *whole;
      return true;
    }
  }
  element = convert<Element>(value);
  if constexpr (std::is_integral_v<Element> || std::is_same_v<Element, Bool>) {
    return is_whole(value) && convert<double>(element) == value;
  }
  return std::isfinite(convert<double>(element)) || !std::isfinite(value);
}

}  // namespace

std::optional<double> parse_number(std::string_view cell) {
  std::string number = lower(trim(cell));
  if (number == "true" || number == "false") {
    return number == "true" ? 1 : 0;
  }
  constexpr std::string_view typeset_minus = "\u2212";
  if (number.starts_with(typeset_minus)) {
    number.replace(0, typeset_minus.size(), 1, '-');
  }
  std::ranges::replace(number, ',', '.');
  const size_t start = number.starts_with('+') && !number.starts_with("+-") ? 1 : 0;
  const char* end = number.data() + number.size();
  double value = 0;
  const auto parsed = std::from_chars(number.data() + start, end, value);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(value) : std::nullopt;
}

std::string column_title(std::string_view cell) {
  return lower(trim(cell.substr(cell.starts_with('#') ? 1 : 0)));
}

bool titles_labels(const std::string& title) {
  return std::ranges::count(label_titles, title) != 0;
}

bool titles_row_names(const std::string& title) {
  static const std::set<std::string> words = {"", "id", "idx", "index", "unnamed: 0"};
  return words.contains(title);
}

bool titles_text(const std::string& title) {
  return title == "text" || title == "sentence";
}

std::optional<size_t> find_label_column(const std::vector<std::string>& titles) {
  for (const char* title : label_titles) {
    if (const auto found = std::ranges::find(titles, title); found != titles.end()) {
      return found - titles.begin();
    }
  }
  return std::nullopt;
}

void tidy_labels(std::vector<std::string>& labels) {
  std::ranges::transform(labels, labels.begin(), trim);
  // Among words, "NA" may be a class.
  const auto is_missing = [](const std::string& label) {
    const std::string word = column_title(label);
    return word.empty() || word == "nan" || word == "na" || word == "n/a";
  };
  const auto is_numeric = [&](const std::string& label) {
    return is_missing(label) || parse_number(label);
  };
  if (std::ranges::all_of(labels, is_numeric)) {
    std::ranges::replace_if(labels, is_missing, std::string());
  }
  const auto is_whole_decimal = [](const std::string& label) {
    const bool has_mark = label.find_first_of(".,") != std::string::npos;
    return label.empty() || (has_mark && is_whole(parse_number(label).value_or(NAN)));
  };
  if (std::ranges::all_of(labels, is_whole_decimal)) {
    for (std::string& label : labels) {
      if (const auto value = parse_number(label)) {
        label = std::to_string(static_cast<int64_t>(*value));
      }
    }
  }
}

void NumberReader::store(const CsvRow& row, size_t column, Tensor& tensor, int64_t index) {
  const std::string cell = trim(row.cells[column]);
  const auto place = [&] { return table_.place(row.line, column); };
  if (cell.empty()) {
    throw InputError("{} is empty; fill it in, or write nan for a missing value", place());
  }
  const std::optional<double> value = parse_number(cell);
  if (!value) {
    throw InputError(
        "{}: \"{}\" is not a number; write plain numbers, with no unit or thousands mark", place(),
        one_line(cell, 40));
  }
  marks_.note(cell, place);
  const bool is_held = visit_dtype(tensor.dtype(), [&]<class Element>(Element) {
    return store_exactly(cell, *value, tensor.data<Element>()[index]);
  });
  if (!is_held) {
    throw InputError("{}: the input is {}, which cannot hold {}; correct the value", place(),
                     dtype_name(tensor.dtype()), one_line(cell, 40));
  }
}

bool DecimalMarks::may_be_thousands(std::string_view number, size_t mark) {
  const size_t first = number.find_first_of("0123456789");
  const std::string_view after = number.substr(mark + 1);
  return first < mark && mark - first <= 3 && number[first] != '0' && after.size() == 3 &&
         parse_integer(after);
}

void DecimalMarks::check(char separator) const {
  if (!point_.example.empty() && !comma_.example.empty()) {
    const bool blames_point = comma_.is_decimal && !point_.is_decimal;
    const Mark& odd = blames_point ? point_ : comma_;
    throw InputError(
        "{}: \"{}\" stands beside numbers such as \"{}\"; use one decimal mark, and no thousands "
        "mark",
        odd.place, odd.example, (blames_point ? comma_ : point_).example);
  }
  // Semicolons go with decimal commas.
  const Mark& unusual = separator == ';' ? point_ : comma_;
  if (!unusual.example.empty() && !unusual.is_decimal) {
    throw InputError(
        "{}: \"{}\" may hold a decimal mark or a thousands mark; remove thousands marks, or add a "
        "0 to a decimal",
        unusual.place, unusual.example);
  }
}

}  // namespace runoff
