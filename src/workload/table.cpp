#include "workload/table.h"

#include <algorithm>

#include "os/interrupt.h"
#include "workload/table_cells.h"
#include "workload/table_layout.h"

namespace runoff {
namespace {

// All the rows for one input.
struct Filling {
  const ColumnGroup& group;
  // Of one call.
  Shape shape;
  Tensor values;

  int64_t width() const { return std::ssize(group.columns); }
  int64_t batch() const { return element_count(shape) / width(); }
};

// One input may fix the batch that another leaves open.
std::vector<Filling> plan_fillings(const TableLayout& layout, const std::string& name) {
  std::vector<Filling> fillings;
  int64_t batch = 1;
  for (const ColumnGroup& group : layout.groups) {
    const auto shape = shape_for_columns(group.input, group.columns.size());
    fillings.push_back({group, shape.value_or(Shape())});
    batch = std::max(batch, fillings.back().batch());
  }
  const int64_t samples = divide_up(static_cast<int64_t>(layout.rows), batch);
  require_within_sample_limit(samples);
  require_within_row_limit(batch, "a batch");
  for (Filling& filling : fillings) {
    const ValueInfo& input = filling.group.input;
    if (!filling.shape.empty() && (!input.dimensions || !input.dimensions->front().known())) {
      filling.shape[0] = batch;
    }
    if (filling.batch() != batch) {
      throw InputError("{}: input \"{}\" takes {} in a call, and another {}; give arrays instead",
                       name, input.name, counted(filling.batch(), "row"), batch);
    }
    filling.values = Tensor(input.dtype, {samples * batch, filling.width()});
  }
  return fillings;
}

void repeat_last_row(Tensor& values, size_t rows) {
  const size_t row_bytes = values.bytes().size() / values.shape()[0];
  const std::byte* last = values.data() + (rows - 1) * row_bytes;
  for (size_t at = rows * row_bytes; at < values.bytes().size(); at += row_bytes) {
    std::copy_n(last, row_bytes, values.data() + at);
  }
}

SharedCorpus cut_into_samples(const std::vector<Filling>& fillings, const std::vector<Item>& rows) {
  const int64_t batch = fillings[0].batch();
  std::vector<TensorSet> samples;
  Annotations annotations;
  for (int64_t first = 0; first < std::ssize(rows); first += batch) {
    TensorSet& sample = samples.emplace_back();
    for (const Filling& filling : fillings) {
      sample.push_back(
          {filling.group.input.name, filling.values.rows(first, batch).reshaped(filling.shape)});
    }
    annotations.items.emplace_back(rows.begin() + first,
                                   rows.begin() + std::min(first + batch, std::ssize(rows)));
    annotations.names.push_back(batch_name(annotations.items.back()));
  }
  return annotated(array_corpus(std::move(samples)), std::move(annotations));
}

// The places of the columns in which `row` has a word, without those of labels and names.
std::vector<size_t> worded_columns(const CsvRow& header, const CsvRow& row) {
  std::vector<size_t> places;
  for (size_t place = 0; place < row.cells.size(); ++place) {
    const std::string title = column_title(header.cells[place]);
    const bool is_word = !trim(row.cells[place]).empty() && !parse_number(row.cells[place]);
    if (is_word && !titles_labels(title) && !titles_row_names(title)) {
      places.push_back(place);
    }
  }
  return places;
}

size_t text_column(CsvReader table, const CsvRow& header, const std::vector<std::string>& titles) {
  if (std::ranges::count_if(titles, titles_text) == 1) {
    return std::ranges::find_if(titles, titles_text) - titles.begin();
  }
  // Only a known title shows that the first row is a header.
  const bool is_header = std::ranges::any_of(titles, [](const std::string& title) {
    return title.size() > 1 && (titles_labels(title) || titles_row_names(title));
  });
  CsvRow row;
  const std::vector<size_t> worded =
      is_header && table.next(row) ? worded_columns(header, row) : std::vector<size_t>();
  if (worded.size() != 1) {
    throw InputError(
        "{}: cannot tell which column holds the text; call one \"text\" in a header on the first "
        "line",
        table.name());
  }
  return worded[0];
}

}  // namespace

SharedCorpus table_corpus(CsvReader table, const std::vector<ValueInfo>& inputs,
                          const std::string& name_prefix, std::vector<std::string>& notes) {
  const TableLayout layout = lay_out_table(table, inputs, notes);
  std::vector<Filling> fillings = plan_fillings(layout, table.name());
  NumberReader numbers(table);
  std::vector<Item> rows;
  std::vector<std::string> labels;
  CsvRow row;
  if (layout.has_header) {
    table.next(row);
  }
  while (table.next(row)) {
    os::throw_if_interrupted();
    if (layout.label_column != 0 && column_title(row.cells[0]) == "total") {
      throw InputError("{}, line {} holds totals; remove it", table.name(), row.line);
    }
    for (Filling& filling : fillings) {
      int64_t index = std::ssize(rows) * filling.width();
      for (const size_t column : filling.group.columns) {
        numbers.store(row, column, filling.values, index++);
      }
    }
    rows.push_back({text("{}line {}", name_prefix, row.line)});
    labels.push_back(layout.label_column ? row.cells[*layout.label_column] : "");
  }
  numbers.check_marks();
  tidy_labels(labels);
  for (size_t index = 0; index < rows.size(); ++index) {
    rows[index].label = labels[index];
  }
  for (Filling& filling : fillings) {
    repeat_last_row(filling.values, rows.size());
  }
  note_filled_batch(rows.size(), fillings[0].batch(), "row", notes);
  return cut_into_samples(fillings, rows);
}

bool holds_only_numbers(CsvReader table) {
  CsvRow header;
  if (!table.next(header)) {
    return true;
  }
  CsvRow row = header;
  table.next(row);
  const auto is_text_title = [](const std::string& cell) {
    return titles_text(column_title(cell));
  };
  return std::ranges::none_of(header.cells, is_text_title) && worded_columns(header, row).empty();
}

std::vector<TextLine> table_texts(CsvReader table, std::vector<std::string>& notes) {
  CsvRow header;
  table.next(header);
  std::vector<std::string> titles(header.cells.size());
  std::ranges::transform(header.cells, titles.begin(), column_title);
  const size_t column = text_column(table, header, titles);
  const std::optional<size_t> label_column = find_label_column(titles);
  if (titles.size() > (label_column ? 2U : 1U)) {
    notes.push_back(text("taking the text from column \"{}\" of {}",
                         one_line(header.cells[column], 30), table.name()));
  }
  std::vector<TextLine> lines;
  std::vector<std::string> labels;
  for (CsvRow row; table.next(row);) {
    if (trim(row.cells[column]).empty()) {
      throw InputError("{} is empty; fill it in, or remove the row", table.place(row.line, column));
    }
    lines.push_back({{text("line {}", row.line)}, row.cells[column]});
    labels.push_back(label_column ? row.cells[*label_column] : "");
    require_within_row_limit(lines.size(), table.name());
  }
  if (lines.empty()) {
    throw InputError("{} holds no text below its header", table.name());
  }
  tidy_labels(labels);
  for (size_t index = 0; index < lines.size(); ++index) {
    lines[index].item.label = labels[index];
  }
  return lines;
}

}  // namespace runoff
