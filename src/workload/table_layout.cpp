#include "workload/table_layout.h"

#include <algorithm>

#include "os/interrupt.h"
#include "workload/combine.h"
#include "workload/shapes.h"
#include "workload/table_cells.h"

namespace runoff {
namespace {

struct Column {
  size_t place = 0;
  // Its cell in the first row.
  std::string top;
  // Of the cells below that.
  bool has_numbers = false;
  bool has_words = false;
  bool has_decimals = false;
};

using Columns = std::vector<Column>;

// Without those that are empty throughout.
Columns survey_columns(CsvReader table, size_t& rows) {
  Columns columns;
  CsvRow row;
  for (rows = 0; table.next(row); ++rows) {
    os::throw_if_interrupted();
    require_within_row_limit(rows, table.name());
    for (size_t place = 0; place < row.cells.size(); ++place) {
      const std::string cell = trim(row.cells[place]);
      if (rows == 0) {
        columns.push_back({place, cell});
      } else if (!cell.empty()) {
        Column& column = columns[place];
        column.has_numbers = column.has_numbers || parse_number(cell);
        column.has_words = !column.has_numbers;
        column.has_decimals = column.has_decimals || cell.find_first_of(".,") != std::string::npos;
      }
    }
  }
  std::erase_if(columns, [](const Column& column) {
    return column.top.empty() && !column.has_numbers && !column.has_words;
  });
  return columns;
}

// A data frame whose columns have no names is written with the header 0,1,2.
bool counts_up(const Columns& columns) {
  int64_t next = 0;
  for (const Column& column : columns) {
    if (parse_number(column.top) && parse_integer(column.top) != next++) {
      return false;
    }
  }
  return next > 1;
}

bool has_header(const Columns& columns, const std::string& name, std::vector<std::string>& notes) {
  const auto is_number = [](const Column& column) { return !!parse_number(column.top); };
  // A first row with a slip in it must not pass for a header, so any other word is not enough.
  const auto is_known_title = [](const Column& column) {
    const std::string title = column_title(column.top);
    return title.size() > 1 && (titles_labels(title) || titles_row_names(title));
  };
  if (std::ranges::none_of(columns, is_number) || std::ranges::any_of(columns, is_known_title)) {
    return true;
  }
  if (!counts_up(columns)) {
    return false;
  }
  const bool is_header =
      columns[0].top.empty() || std::ranges::any_of(columns, &Column::has_decimals);
  notes.push_back(text("taking the first row of {}, which counts 0, 1 and so on, for {}", name,
                       is_header ? "a header" : "data"));
  return is_header;
}

// The input's name, or that and a number, as in x_0.
bool is_named_after(const Column& column, const ValueInfo& input, bool numbered) {
  const std::string title = column_title(column.top);
  const std::string name = lower(input.name);
  if (!numbered || !title.starts_with(name)) {
    return title == name;
  }
  const std::string_view number = std::string_view(title).substr(name.size());
  return parse_integer(number.substr(number.starts_with('_') ? 1 : 0)).has_value();
}

class Planner {
 public:
  Planner(const CsvReader& table, const std::vector<ValueInfo>& inputs,
          std::vector<std::string>& notes)
      : name_(table.name()), inputs_(inputs), notes_(notes) {
    free_ = survey_columns(table, layout_.rows);
    layout_.has_header = !free_.empty() && has_header(free_, name_, notes);
    layout_.rows -= layout_.has_header ? 1 : 0;
    if (layout_.rows == 0) {
      throw InputError("{} holds no row of numbers; write one sample on each line", name_);
    }
  }

  TableLayout plan() {
    if (layout_.has_header && (inputs_.size() > 1 || takes_one_value(inputs_[0]))) {
      match_by_name();
    }
    if (layout_.groups.empty()) {
      match_in_order();
    } else {
      take_titled_labels();
      passed_over_ = free_;
    }
    if (!passed_over_.empty()) {
      notes_.push_back(text("passing over {} of {}", describe(passed_over_), name_));
    }
    return layout_;
  }

 private:
  static bool takes_one_value(const ValueInfo& input) {
    return shape_for_columns(input, 1) && !shape_for_columns(input, 2);
  }

  std::string describe(const Columns& columns) const {
    constexpr size_t most_listed = 4;
    std::vector<std::string> titles;
    for (const Column& column : columns) {
      const bool is_titled = layout_.has_header && !column.top.empty();
      titles.push_back(is_titled ? text("\"{}\"", one_line(column.top, 30))
                                 : std::to_string(column.place + 1));
    }
    if (titles.size() > most_listed) {
      return text("{} columns, from {} to {},", titles.size(), titles[0], titles.back());
    }
    return text("column{} {}", titles.size() == 1 ? "" : "s", list_in_words(titles));
  }

  void feed(const ValueInfo& input, const Columns& columns) {
    ColumnGroup& group = layout_.groups.emplace_back(ColumnGroup{input});
    for (const Column& column : columns) {
      group.columns.push_back(column.place);
    }
  }

  // Plain names go first, so that an input "x" does not take the column of an input "x1".
  void match_by_name() {
    for (const bool numbered : {false, true}) {
      for (const ValueInfo& input : inputs_) {
        const auto is_own = [&](const Column& column) {
          return is_named_after(column, input, numbered);
        };
        const auto is_fed = [&](const ColumnGroup& group) {
          return group.input.name == input.name;
        };
        Columns own;
        std::ranges::copy_if(free_, std::back_inserter(own), is_own);
        if (own.empty() || std::ranges::any_of(layout_.groups, is_fed)) {
          continue;
        }
        if (!shape_for_columns(input, own.size())) {
          refuse_count(input, own);
        }
        feed(input, own);
        std::erase_if(free_, is_own);
      }
    }
  }

  void take_labels(Columns::const_iterator column) {
    layout_.label_column = column->place;
    free_.erase(column);
  }

  void take_titled_labels() {
    const auto titled = [&](const char* title) {
      return std::ranges::find_if(
          free_, [&](const Column& column) { return column_title(column.top) == title; });
    };
    // Beside an x that needs it, a y is a coordinate.
    const bool y_is_feature = layout_.groups.empty() && titled("x") != free_.end() &&
                              shape_for_columns(inputs_[0], free_.size());
    for (const char* title : label_titles) {
      const bool is_feature = y_is_feature && std::string_view(title) == "y";
      if (!is_feature && titled(title) != free_.end()) {
        return take_labels(titled(title));
      }
    }
  }

  // A column of words at either end can be nothing else.
  void take_worded_labels() {
    if (free_.size() < 2 || !shape_for_columns(inputs_[0], free_.size() - 1)) {
      return;
    }
    for (const auto column : {free_.cend() - 1, free_.cbegin()}) {
      const bool no_words_below = !column->has_numbers && !column->has_words;
      const bool top_is_word = layout_.has_header || !parse_number(column->top);
      if (top_is_word && (column->has_words || (no_words_below && !layout_.has_header))) {
        return take_labels(column);
      }
    }
  }

  // Unless no column would be left.
  void pass_over(bool (*is_unwanted)(const Column&)) {
    if (!std::ranges::all_of(free_, is_unwanted)) {
      std::ranges::copy_if(free_, std::back_inserter(passed_over_), is_unwanted);
      std::erase_if(free_, is_unwanted);
    }
  }

  void match_in_order() {
    if (inputs_.size() != 1) {
      throw InputError(
          "{}: cannot tell which input its columns are for; the model's inputs are {}; name the "
          "columns after them in a header, or write NAME=PATH",
          name_, quoted_names(inputs_));
    }
    if (layout_.has_header) {
      pass_over([](const Column& column) { return titles_row_names(column_title(column.top)); });
    }
    if (layout_.has_header && free_.size() > 1) {
      take_titled_labels();
    }
    if (!layout_.label_column) {
      take_worded_labels();
    }
    const auto numeric = std::ranges::count(free_, false, &Column::has_words);
    if (layout_.has_header && !shape_for_columns(inputs_[0], free_.size()) &&
        shape_for_columns(inputs_[0], numeric)) {
      pass_over([](const Column& column) { return column.has_words; });
    }
    if (!shape_for_columns(inputs_[0], free_.size())) {
      refuse_count(inputs_[0], free_);
    }
    feed(inputs_[0], free_);
    if (layout_.has_header) {
      notes_.push_back(text("feeding {} of {} to \"{}\" in that order", describe(free_), name_,
                            inputs_[0].name));
    }
  }

  [[noreturn]] void refuse_count(const ValueInfo& input, const Columns& columns) const {
    const char* cure = "give one column for each value of a row, and no title above the header";
    if (columns.size() == 1) {
      cure =
          "start with the header or the first row, and put commas, semicolons or tabs between "
          "columns";
    } else if (!layout_.label_column && shape_for_columns(input, columns.size() - 1)) {
      cure = "if one holds the classes, call it \"label\" in a header";
    }
    throw InputError("{} has {} of values, but input \"{}\" is {}; {}", name_,
                     counted(std::ssize(columns), "column"), input.name, input.describe(), cure);
  }

  std::string name_;
  const std::vector<ValueInfo>& inputs_;
  std::vector<std::string>& notes_;
  TableLayout layout_;
  // Those that have no purpose yet.
  Columns free_;
  Columns passed_over_;
};

}  // namespace

std::optional<Shape> shape_for_columns(const ValueInfo& input, size_t columns) {
  const auto count = static_cast<int64_t>(columns);
  if (count == 0) {
    return std::nullopt;
  }
  if (!input.dimensions) {
    return Shape{1, count};
  }
  const std::vector<Dimension>& dimensions = *input.dimensions;
  if (dimensions.size() == 1 && count > 1) {
    return dimensions[0].size == count ? std::optional(Shape{count}) : std::nullopt;
  }
  Shape shape;
  std::vector<size_t> open_axes;
  int64_t left = count;
  for (const Dimension& dimension : dimensions) {
    if (dimension.size == 0 ||
        (!shape.empty() && dimension.known() && left % dimension.size != 0)) {
      return std::nullopt;
    }
    if (!shape.empty() && dimension.known()) {
      left /= dimension.size;
    } else if (!shape.empty()) {
      open_axes.push_back(shape.size());
    }
    shape.push_back(dimension.known() ? dimension.size : 1);
  }
  if (open_axes.size() == 1) {
    shape[open_axes[0]] = left;
    return shape;
  }
  return left == 1 ? std::optional(shape) : std::nullopt;
}

TableLayout lay_out_table(const CsvReader& table, const std::vector<ValueInfo>& inputs,
                          std::vector<std::string>& notes) {
  if (inputs.empty()) {
    throw InputError("the model has no input that {} could feed", table.name());
  }
  return Planner(table, inputs, notes).plan();
}

}  // namespace runoff
