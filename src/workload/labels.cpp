#include "workload/labels.h"

#include <algorithm>
#include <unordered_map>

#include "workload/table_cells.h"

namespace runoff {
namespace {

// Those of its first input, unless that is a plain vector of features.
size_t rows_in(const Corpus& corpus, size_t sample, const std::vector<ValueInfo>& inputs) {
  const std::vector<ShapeSpec> given = corpus.shapes(sample);
  for (const ValueInfo& input : inputs) {
    const auto spec = std::ranges::find(given, input.name, &ShapeSpec::name);
    if (spec != given.end() && !spec->shape.empty()) {
      const bool is_vector =
          spec->shape.size() == 1 && input.dimensions && input.dimensions->front().known();
      return is_vector ? 1 : spec->shape[0];
    }
  }
  return 1;
}

// Arrays have no items of their own.
std::vector<Item> items_in(const Corpus& corpus, size_t sample,
                           const std::vector<ValueInfo>& inputs) {
  const Sample known{.name = corpus.name(sample), .items = corpus.items(sample)};
  const size_t rows = known.items.empty() ? rows_in(corpus, sample, inputs) : known.items.size();
  require_within_row_limit(rows, known.name);
  std::vector<Item> items;
  items.reserve(rows);
  for (size_t row = 0; row < rows; ++row) {
    items.push_back(known.item(row, rows).value_or(Item()));
  }
  return items;
}

// Not a line or a row, whose names go on after the file's.
bool is_whole_file(const Item& item) {
  const std::string extension = Path(item.name).extension().string();
  return !item.picture.empty() || (!extension.empty() && !contains(extension, " "));
}

// Finds items by name, or by any ending of their path, with or without the extension.
class ItemIndex {
 public:
  explicit ItemIndex(const std::vector<Item*>& items) {
    for (Item* item : items) {
      exact_[item->name].push_back(item);
      const Path path = item->picture.empty() ? Path(item->name) : os::tidied(item->picture);
      add_endings(path.generic_string(), item);
      if (path.has_extension()) {
        add_endings(Path(path).replace_extension().generic_string(), item);
      }
    }
  }

  std::vector<Item*> find(const std::string& cell) const {
    std::string name = trim(cell);
    if (exact_.contains(name)) {
      return exact_.at(name);
    }
    std::ranges::replace(name, '\\', '/');
    const auto found = loose_.find(Path(name).lexically_normal().generic_string());
    return found == loose_.end() ? std::vector<Item*>() : found->second;
  }

 private:
  void add_endings(const std::string& path, Item* item) {
    size_t start = 0;
    do {
      std::vector<Item*>& found = loose_[path.substr(start)];
      // Two are enough to show that a name is ambiguous.
      if (found.size() < 2 || found[0]->name == item->name) {
        found.push_back(item);
      }
      start = path.find('/', start) + 1;
    } while (start != 0);
  }

  std::unordered_map<std::string, std::vector<Item*>> exact_;
  std::unordered_map<std::string, std::vector<Item*>> loose_;
};

class Labeller {
 public:
  Labeller(CsvReader table, std::vector<Item*> items)
      : table_(std::move(table)), items_(std::move(items)) {
    for (CsvRow row; table_.next(row);) {
      rows_.push_back(row);
      require_within_row_limit(rows_.size(), table_.name());
    }
    if (rows_.empty()) {
      throw InputError("{} holds no labels; write a name and a label on each line", table_.name());
    }
    for (size_t column = 0; column < rows_[0].cells.size(); ++column) {
      const auto is_filled = [&](const CsvRow& row) { return !trim(row.cells[column]).empty(); };
      if (std::ranges::any_of(rows_, is_filled)) {
        columns_.push_back(column);
      }
    }
  }

  void apply() {
    const std::optional<size_t> titled = take_header();
    if (columns_.size() == 1) {
      return label_in_order(columns_[0]);
    }
    if (!titled && columns_.size() > 2) {
      throw InputError("{} has {} columns; call that of the classes \"label\" in a header",
                       table_.name(), columns_.size());
    }
    const ItemIndex index(items_);
    if (const auto names = column_of_names(index, titled)) {
      return label_by_name(index, *names, titled.value_or(columns_[columns_[0] == *names ? 1 : 0]));
    }
    // Files have no order that a table could count on.
    if (titled && !is_whole_file(*items_[0]) && has_no_other_order()) {
      return label_in_order(*titled);
    }
    throw InputError(
        "{} names none of the inputs, such as \"{}\"; write a name and a label on each line, or "
        "only the labels in order",
        table_.name(), one_line(items_[0]->name, 60));
  }

 private:
  // Returns the column that it calls the labels. A "y" that comes again is a class.
  std::optional<size_t> take_header() {
    std::vector<std::string> titles(rows_[0].cells.size());
    std::ranges::transform(rows_[0].cells, titles.begin(), column_title);
    const std::optional<size_t> column = find_label_column(titles);
    if (!column || rows_.size() == 1) {
      return std::nullopt;
    }
    const auto repeats = [&](const CsvRow& row) {
      return row.cells[*column] == rows_[0].cells[*column];
    };
    if (titles[*column].size() == 1 && std::ranges::count_if(rows_, repeats) > 1) {
      return std::nullopt;
    }
    rows_.erase(rows_.begin());
    titles_ = titles;
    return column;
  }

  // Whether any column of row numbers counts up one by one.
  bool has_no_other_order() const {
    return std::ranges::all_of(columns_, [&](size_t column) {
      const auto number = [&](const CsvRow& row) { return parse_number(row.cells[column]); };
      const auto breaks = [&](const CsvRow& row, const CsvRow& next) {
        return number(row).value_or(NAN) + 1 != number(next).value_or(NAN);
      };
      return !titles_row_names(titles_[column]) ||
             std::ranges::adjacent_find(rows_, breaks) == rows_.end();
    });
  }

  // The one that names the most items. Class numbers may look like the names of a few files.
  std::optional<size_t> column_of_names(const ItemIndex& index, std::optional<size_t> skip) const {
    std::optional<size_t> best;
    size_t most = 0;
    for (const size_t column : columns_) {
      std::set<const Item*> named;
      for (size_t row = 0; column != skip && row < rows_.size(); ++row) {
        const std::vector<Item*> found = index.find(rows_[row].cells[column]);
        named.insert(found.begin(), found.end());
      }
      // Without a header the names come first, unless they are beyond doubt.
      const bool may_name =
          skip || column == columns_[0] || !parse_number(rows_.back().cells[column]).has_value();
      if (may_name && named.size() > most) {
        most = named.size();
        best = column;
      }
    }
    return best;
  }

  void label_in_order(size_t column) {
    const auto is_named = [&](const Item* item) {
      return item->name == rows_.back().cells[column];
    };
    if (is_whole_file(*items_[0]) && std::ranges::any_of(items_, is_named)) {
      throw InputError("{} holds names but no labels; write a name and a label on each line",
                       table_.name());
    }
    if (rows_.size() != items_.size()) {
      throw InputError("{} holds {} for {}; give one for each, and call any header \"label\"",
                       table_.name(), counted(std::ssize(rows_), "label"),
                       counted(std::ssize(items_), "input"));
    }
    for (size_t row = 0; row < rows_.size(); ++row) {
      items_[row]->label = rows_[row].cells[column];
    }
  }

  void label_by_name(const ItemIndex& index, size_t names, size_t labels) {
    for (const CsvRow& row : rows_) {
      const std::vector<Item*> found = index.find(row.cells[names]);
      const std::string label = trim(row.cells[labels]);
      for (Item* item : found) {
        if (item->name != found[0]->name) {
          throw InputError("{}: \"{}\" may be {} or {}; write more of its path",
                           table_.place(row.line, names), one_line(row.cells[names], 60),
                           found[0]->name, item->name);
        }
        if (!item->label.empty() && item->label != label) {
          throw InputError("{}: {} has the label \"{}\" already; give each one label",
                           table_.place(row.line, labels), item->name, one_line(item->label, 40));
        }
        item->label = label;
      }
    }
  }

  CsvReader table_;
  std::vector<Item*> items_;
  std::vector<CsvRow> rows_;
  // Those that are not empty throughout.
  std::vector<size_t> columns_;
  // Empty without a header.
  std::vector<std::string> titles_;
};

}  // namespace

SharedCorpus with_labels(const SharedCorpus& corpus, CsvReader table,
                         const std::vector<ValueInfo>& inputs, std::vector<std::string>& notes) {
  const std::string name = table.name();
  Annotations annotations{.items = std::vector<std::vector<Item>>(corpus->size())};
  std::vector<Item*> items;
  for (size_t sample = 0; sample < corpus->size(); ++sample) {
    annotations.items[sample] = items_in(*corpus, sample, inputs);
    for (Item& item : annotations.items[sample]) {
      item.label.clear();
      items.push_back(&item);
    }
    require_within_row_limit(items.size(), "--input");
  }
  if (items.empty()) {
    throw InputError("--input holds no rows that {} could label", name);
  }
  Labeller(std::move(table), items).apply();

  std::vector<std::string> labels(items.size());
  std::ranges::transform(items, labels.begin(), &Item::label);
  tidy_labels(labels);
  for (size_t index = 0; index < items.size(); ++index) {
    items[index]->label = labels[index];
  }
  if (const auto first = std::ranges::find(labels, ""); first != labels.end()) {
    notes.push_back(text("{} has no label for {} of {}, such as {}", name,
                         std::ranges::count(labels, ""), counted(std::ssize(items), "input"),
                         one_line(items[first - labels.begin()]->name, 60)));
  }
  return annotated(corpus, std::move(annotations));
}

}  // namespace runoff
