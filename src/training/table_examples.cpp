// From a CSV table to examples: which columns are features, of what kind, and what is the goal.
#include <algorithm>
#include <numeric>

#include "training/examples.h"
#include "workload/table_cells.h"

namespace runoff::training {
namespace {

using Kind = SheetColumn::Kind;

// Of one column. Rarer ones count as missing.
constexpr size_t most_kept_categories = 200;

class TableReader {
 public:
  TableReader(TextFile& file, const TrainOptions& options, const Model* base, Progress& progress)
      : options_(options),
        progress_(progress),
        known_(base == nullptr ? nullptr : schema_of(*base)),
        header_(find_header(file.content(), file.name(), wanted_names())),
        origin_(text("{}, line {},", file.name(), header_.line)) {
    if (header_.follows_titles) {
      progress.note(text("the header of {} is on line {}; what is above it is passed over",
                         file.name(), header_.line));
    }
    const std::vector<size_t> targets = find_targets();
    std::vector<SheetColumn> columns =
        known_ ? feature_columns(*known_, header_) : choose_features(targets);
    features_ = columns.size();
    if (known_) {
      follow_base(*base, columns, targets);
    }
    for (const size_t place : targets) {
      const bool has_classes = options_.goal == Goal::classification;
      columns.push_back({.place = place,
                         .kind = has_classes                         ? Kind::categories
                                 : options_.goal == Goal::regression ? Kind::numbers
                                                                     : Kind::undecided,
                         .keeps_truths = true});
      examples_.schema.targets.push_back({header_.titles[place]});
    }
    sheet_ = read_sheet(file, header_, std::move(columns));
  }

  Examples take() {
    take_targets();
    std::vector<size_t> kept;
    for (size_t index = 0; index < features_; ++index) {
      if (known_ || adopt_feature(index)) {
        kept.push_back(index);
      }
    }
    if (kept.empty()) {
      throw InputError("{} has no column to learn from beside the target", header_.rows.name());
    }
    if (known_) {
      examples_.schema.features = known_->features;
    }
    compact(kept);
    Sheet used;
    for (const size_t index : kept) {
      used.columns.push_back(std::move(sheet_.columns[index]));
    }
    for (const std::string& note : gap_notes(used, header_, kept.size())) {
      progress_.note(note);
    }
    if (examples_.classes.empty()) {
      settle_goal(examples_, options_, progress_);
    }
    return std::move(examples_);
  }

 private:
  std::vector<std::string> wanted_names() const {
    std::vector<std::string> names = known_ ? known_->feature_names() : std::vector<std::string>();
    for (const std::string& typed : options_.target_columns) {
      names.push_back(typed);
      std::ranges::copy(split(typed, ','), std::back_inserter(names));
    }
    return names;
  }

  // A name with commas is a list, unless a column has that very name.
  std::vector<size_t> places_of(const std::vector<std::string>& typed, const char* role) const {
    std::vector<size_t> places;
    for (const std::string& each : typed) {
      for (const std::string& name :
           find_column(header_.titles, each, origin_) ? std::vector{each} : split(each, ',')) {
        const size_t place = require_column(header_.titles, name, origin_, role);
        if (std::ranges::count(places, place) == 0) {
          places.push_back(place);
        }
      }
    }
    return places;
  }

  std::vector<size_t> find_targets() const {
    std::vector<std::string> names = options_.target_columns;
    if (names.empty() && known_) {
      std::ranges::transform(known_->targets, std::back_inserter(names),
                             &TableSchema::Target::name);
    }
    if (!names.empty()) {
      return places_of(names, "which is the target");
    }
    std::vector<std::string> titles;
    std::ranges::transform(header_.titles, std::back_inserter(titles), column_title);
    const std::optional<size_t> usual = find_label_column(titles);
    if (!usual) {
      throw InputError("say which column of {} to predict, with --target; it has {}",
                       header_.rows.name(), one_line(join(header_.titles, ", "), 200));
    }
    progress_.note(text("taking \"{}\" for the target", header_.titles[*usual]));
    return {*usual};
  }

  // The base fixes the features, and the task of its own targets.
  void follow_base(const Model& base, const std::vector<SheetColumn>& features,
                   const std::vector<size_t>& targets) {
    const auto refuse_features = [&](const std::vector<size_t>& places, const char* option) {
      for (const size_t place : places) {
        if (std::ranges::count(features, place, &SheetColumn::place) != 0) {
          throw InputError("{} names \"{}\", which {} takes as an input; train without --from",
                           option, one_line(header_.titles[place], 40), options_.base);
        }
      }
    };
    refuse_features(targets, "--target");
    refuse_features(places_of(options_.ignored_columns, "which --ignore names"), "--ignore");
    std::vector<size_t> coded =
        places_of(options_.categorical_columns, "which --categorical names");
    for (const SheetColumn& feature : features) {
      if (feature.kind == Kind::categories) {
        std::erase(coded, feature.place);
      }
    }
    refuse_features(coded, "--categorical");
    const auto is_same = [&](size_t place, const TableSchema::Target& target) {
      return folded(header_.titles[place]) == folded(target.name);
    };
    if (!options_.goal && !options_.loss && std::ranges::equal(targets, known_->targets, is_same)) {
      options_.goal =
          resolve_processing(base, {}).classes.empty() ? Goal::regression : Goal::classification;
    }
  }

  std::vector<SheetColumn> choose_features(const std::vector<size_t>& targets) const {
    const std::vector<size_t> ignored = places_of(options_.ignored_columns, "which --ignore names");
    const std::vector<size_t> coded =
        places_of(options_.categorical_columns, "which --categorical names");
    std::vector<SheetColumn> columns;
    std::map<std::string, size_t> seen;
    for (size_t place = 0; place < header_.titles.size(); ++place) {
      const std::string& title = header_.titles[place];
      const bool is_coded = std::ranges::count(coded, place) != 0;
      if (std::ranges::count(targets, place) + std::ranges::count(ignored, place) > 0) {
        continue;
      }
      if (title.empty() || (!is_coded && titles_row_names(column_title(title)))) {
        note_left_out(place, title.empty() ? "it has no name" : "it only numbers the rows");
      } else if (!seen.emplace(title, place).second) {
        find_column(header_.titles, title, origin_);  // Throws.
      } else {
        columns.push_back({place, is_coded ? Kind::categories : Kind::undecided});
      }
    }
    return columns;
  }

  void note_left_out(size_t place, std::string_view reason) const {
    const std::string& title = header_.titles[place];
    progress_.note(text("leaving out column {}: {}",
                        title.empty() ? text("{}", place + 1) : text("\"{}\"", one_line(title, 40)),
                        reason));
  }

  float& cell(int64_t row, size_t column) {
    return sheet_.values.data<float>()[row * std::ssize(sheet_.columns) + column];
  }

  // Beside numbers, NA is a gap. Beside words it may be a class, as None or - may.
  void settle_gap_classes() {
    Categories& classes = sheet_.columns.back().categories;
    const std::vector<std::string> names = classes.names();
    const auto gap = std::ranges::find_if(names, is_gap);
    if (gap == names.end()) {
      return;
    }
    const auto is_word = [](const std::string& name) {
      return !is_gap(name) && !parse_number(name);
    };
    if (std::ranges::any_of(names, is_word)) {
      return progress_.note(
          text("\"{}\" counts as a class; empty those cells if it means that the class is unknown",
               *gap));
    }
    classes = {};
    for (int64_t row = 0; row < std::ssize(sheet_.lines); ++row) {
      float& value = cell(row, sheet_.columns.size() - 1);
      if (!std::isnan(value)) {
        const std::string& name = names[static_cast<size_t>(value)];
        value = is_gap(name) ? NAN : static_cast<float>(classes.add(name));
      }
    }
  }

  void take_targets() {
    if (sheet_.columns.back().kind == Kind::categories) {
      settle_gap_classes();
    }
    const size_t width = sheet_.columns.size() - features_;
    std::vector<float> values;
    std::optional<int64_t> first_gap;
    for (int64_t row = 0; row < std::ssize(sheet_.lines); ++row) {
      const std::span targets(&cell(row, features_), width);
      if (std::ranges::none_of(targets, [](float value) { return std::isnan(value); })) {
        values.insert(values.end(), targets.begin(), targets.end());
        rows_.push_back(row);
      } else if (!first_gap) {
        first_gap = sheet_.lines[row];
      }
    }
    const SheetColumn& last = sheet_.columns.back();
    const std::string name = one_line(header_.titles[last.place], 40);
    if (rows_.empty() || last.kind == Kind::free_text) {
      throw InputError(
          "column \"{}\" of {} holds {}; choose another --target", name, header_.rows.name(),
          last.kind == Kind::free_text ? text("over {} classes", max_classes) : "nothing");
    }
    if (first_gap) {
      progress_.note(text("leaving out {} without a target, the first on line {}",
                          counted(std::ssize(sheet_.lines) - std::ssize(rows_), "row"),
                          *first_gap));
    }
    examples_.targets =
        Tensor::of(DType::float32, {std::ssize(rows_), static_cast<int64_t>(width)}, values);
    for (const SheetColumn& column : std::span(sheet_.columns).subspan(features_)) {
      if (column.kind != Kind::numbers && width > 1) {
        throw InputError("column \"{}\" holds classes, so it must be the only --target",
                         one_line(header_.titles[column.place], 40));
      }
    }
    if (last.kind == Kind::categories) {
      note_merging(last);
      std::vector<std::string> sorted = examples_.classes = last.categories.names();
      std::ranges::sort(sorted, category_precedes);
      renumber_classes(examples_, sorted);
    }
  }

  void note_merging(const SheetColumn& column) const {
    if (column.categories.has_merged()) {
      progress_.note(text("in column \"{}\", words that differ only in case count as one",
                          one_line(header_.titles[column.place], 40)));
    }
  }

  bool adopt_feature(size_t index) {
    constexpr size_t few_categories = 20;
    const SheetColumn& column = sheet_.columns[index];
    const size_t count = column.categories.names().size();
    if (column.gaps == std::ssize(sheet_.lines)) {
      note_left_out(column.place, "it is empty");
      return false;
    }
    if (column.kind == Kind::free_text ||
        (count > few_categories && 2 * count > sheet_.lines.size() - column.gaps)) {
      note_left_out(column.place,
                    "its values are too varied for categories, as names or dates are");
      return false;
    }
    note_merging(column);
    examples_.schema.features.push_back(
        {header_.titles[column.place],
         column.kind == Kind::categories ? order_categories(index) : std::vector<std::string>()});
    return true;
  }

  // So that the model does not depend on which came first.
  std::vector<std::string> order_categories(size_t index) {
    const SheetColumn& column = sheet_.columns[index];
    const std::vector<std::string>& names = column.categories.names();
    std::vector<int64_t> counts(names.size());
    for (const int64_t row : rows_) {
      if (const float value = cell(row, index); !std::isnan(value)) {
        ++counts[static_cast<size_t>(value)];
      }
    }
    std::vector<size_t> order(names.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t at) { return counts[at]; });
    if (order.size() > most_kept_categories) {
      progress_.note(
          text("column \"{}\" has {} categories; all but the {} commonest count as missing",
               one_line(header_.titles[column.place], 40), order.size(), most_kept_categories));
      order.resize(most_kept_categories);
    }
    std::ranges::sort(order, category_precedes, [&](size_t at) { return names[at]; });
    std::vector<float> places(names.size(), NAN);
    std::vector<std::string> kept;
    for (const size_t at : order) {
      places[at] = static_cast<float>(kept.size());
      kept.push_back(names[at]);
    }
    for (const int64_t row : rows_) {
      float& value = cell(row, index);
      value = std::isnan(value) ? value : places[static_cast<size_t>(value)];
    }
    return kept;
  }

  // In place, since the matrix is most of the memory.
  void compact(const std::vector<size_t>& kept) {
    auto* next = sheet_.values.data<float>();
    for (const int64_t row : rows_) {
      for (const size_t index : kept) {
        *next++ = cell(row, index);
      }
    }
    const Shape shape{std::ssize(rows_), std::ssize(kept)};
    examples_.inputs = sheet_.values.reshaped({sheet_.values.size()})
                           .rows(0, element_count(shape))
                           .reshaped(shape);
  }

  TrainOptions options_;
  Progress& progress_;
  std::shared_ptr<const TableSchema> known_;
  Header header_;
  std::string origin_;
  // The features come first, and then the targets.
  Sheet sheet_;
  size_t features_ = 0;
  // Those that have their targets.
  std::vector<int64_t> rows_;
  Examples examples_;
};

}  // namespace

Examples read_table(TextFile& file, const TrainOptions& options, const Model* base,
                    Progress& progress) {
  return TableReader(file, options, base, progress).take();
}

}  // namespace runoff::training
