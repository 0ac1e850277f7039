#include "workload/sheets/schema.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_depth.h"
#include "workload/table_cells.h"

namespace runoff {
namespace {

constexpr int schema_format = 1;
constexpr std::string_view feature_role = "which the model was trained on";

}  // namespace

std::vector<std::string> TableSchema::feature_names() const {
  std::vector<std::string> names;
  std::ranges::transform(features, std::back_inserter(names), &Feature::name);
  return names;
}

std::string schema_json(const TableSchema& schema) {
  nlohmann::json document{{"format", schema_format}};
  for (const TableSchema::Feature& feature : schema.features) {
    document["columns"].push_back({{"name", feature.name}});
    if (!feature.categories.empty()) {
      document["columns"].back()["categories"] = feature.categories;
    }
  }
  for (const TableSchema::Target& target : schema.targets) {
    document["targets"].push_back(
        {{"name", target.name}, {"mean", target.mean}, {"scale", target.scale}});
  }
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

TableSchema parse_schema(std::string_view json) {
  constexpr int deepest = 8;
  TableSchema schema;
  try {
    const auto document = nlohmann::json::parse(is_nested_past(json, deepest) ? "" : json);
    if (document.at("format").get<double>() > schema_format) {
      throw InputError("a later runoff trained the model; upgrade this one to read its columns");
    }
    for (const auto& column : document.at("columns")) {
      schema.features.push_back(
          {column.at("name"), column.value("categories", std::vector<std::string>())});
    }
    for (const auto& target : document.at("targets")) {
      schema.targets.push_back({target.at("name"), target.at("mean"), target.at("scale")});
    }
  } catch (const nlohmann::json::exception&) {
    schema = {};
  }
  if (schema.features.empty() || schema.targets.empty()) {
    throw InputError("the model's metadata \"{}\" is damaged; train the model again",
                     table_metadata_key);
  }
  return schema;
}

std::shared_ptr<const TableSchema> schema_of(const Model& model) {
  const auto found = model.metadata.find(table_metadata_key);
  return found == model.metadata.end() ? nullptr
                                       : std::make_shared<TableSchema>(parse_schema(found->second));
}

std::vector<SheetColumn> feature_columns(const TableSchema& schema, const Header& header) {
  const std::string origin = text("{}, line {},", header.rows.name(), header.line);
  std::vector<SheetColumn> columns;
  for (const TableSchema::Feature& feature : schema.features) {
    columns.push_back({.place = require_column(header.titles, feature.name, origin, feature_role),
                       .kind = feature.categories.empty() ? SheetColumn::Kind::numbers
                                                          : SheetColumn::Kind::categories,
                       .categories = Categories(feature.categories),
                       .is_closed = true});
  }
  return columns;
}

std::vector<std::string> gap_notes(const Sheet& sheet, const Header& header, size_t features) {
  std::vector<std::string> notes;
  std::vector<std::string> gaps;
  for (const SheetColumn& column : std::span(sheet.columns).first(features)) {
    const std::string title = one_line(header.titles[column.place], 40);
    if (column.gaps > 0) {
      gaps.push_back(text("{} ({})", title, column.gaps));
    }
    if (column.unknown > 0) {
      notes.push_back(
          text("{} in column \"{}\" that the model does not know, such as {}, count as "
               "missing",
               counted(column.unknown, "value"), title, column.first_unknown));
    }
  }
  if (!gaps.empty()) {
    notes.push_back(text("values are missing in {}; a number counts as its column's mean",
                         one_line(list_in_words(gaps), 300)));
  }
  return notes;
}

SharedCorpus schema_corpus(TextFile& file, const TableSchema& schema, const ValueInfo& input,
                           int64_t batch, bool has_classes, const std::string& name_prefix,
                           std::vector<std::string>& notes) {
  const Header header = find_header(file.content(), file.name(), schema.feature_names());
  std::vector<SheetColumn> columns = feature_columns(schema, header);
  const int64_t width = std::ssize(columns);
  const auto labels = find_column(header.titles, schema.targets[0].name, file.name());
  if (has_classes && labels) {
    columns.push_back({*labels, SheetColumn::Kind::categories});
  }
  const Sheet sheet = read_sheet(file, header, std::move(columns));
  std::ranges::copy(gap_notes(sheet, header, width), std::back_inserter(notes));
  if (sheet.empty_rows > 0) {
    notes.push_back(text("passing over {} in {}, so the predictions do not line up with its rows",
                         counted(sheet.empty_rows, "empty row"), file.name()));
  }
  const int64_t rows = std::ssize(sheet.lines);
  const bool is_fixed =
      input.dimensions && !input.dimensions->empty() && input.dimensions->front().size > 0;
  batch = is_fixed ? input.dimensions->front().size : std::min(batch, rows);
  require_within_row_limit(batch, "a batch");
  require_within_sample_limit(divide_up(rows, batch));
  std::vector<TensorSet> samples;
  Annotations annotations;
  for (int64_t first = 0; first < rows; first += batch) {
    Tensor values(DType::float32, {batch, width});
    std::vector<Item>& items = annotations.items.emplace_back();
    for (int64_t row = first; row < std::min(first + batch, rows); ++row) {
      const float* cells = sheet.values.data<float>() + row * std::ssize(sheet.columns);
      std::copy_n(cells, width, values.data<float>() + (row - first) * width);
      items.push_back({text("{}line {}", name_prefix, sheet.lines[row])});
      if (std::ssize(sheet.columns) > width && !std::isnan(cells[width])) {
        items.back().label =
            sheet.columns.back().categories.names()[static_cast<size_t>(cells[width])];
      }
    }
    samples.push_back({{input.name, values}});
    annotations.names.push_back(batch_name(items));
  }
  return annotated(array_corpus(std::move(samples)), std::move(annotations));
}

RowEncoder::RowEncoder(std::shared_ptr<const TableSchema> schema) : schema_(std::move(schema)) {
  for (const TableSchema::Feature& feature : schema_->features) {
    categories_.emplace_back(feature.categories);
  }
}

Tensor RowEncoder::encode(const std::vector<std::string>& names,
                          const std::vector<std::string>& cells) const {
  Tensor row(DType::float32, {1, std::ssize(categories_)});
  for (size_t index = 0; index < categories_.size(); ++index) {
    const TableSchema::Feature& feature = schema_->features[index];
    const std::string& cell = cells[require_column(names, feature.name, "the row", feature_role)];
    double value = NAN;
    if (!feature.categories.empty()) {
      const std::optional<int64_t> place = categories_[index].find(cell);
      value = place ? static_cast<double>(*place) : value;
    } else if (!is_gap(cell)) {
      // One cell cannot tell a decimal comma from a thousands mark.
      value = contains(cell, ",") ? HUGE_VAL : parse_number(cell).value_or(HUGE_VAL);
    }
    if (std::abs(value) > std::numeric_limits<float>::max()) {
      throw InputError("\"{}\" in column \"{}\" is not a finite number with a decimal point",
                       one_line(cell, 40), feature.name);
    }
    row.data<float>()[index] = static_cast<float>(value);
  }
  return row;
}

}  // namespace runoff
