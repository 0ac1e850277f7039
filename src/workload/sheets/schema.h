// The columns that a model takes, as its metadata states them, and raw rows turned into its input.
#pragma once

#include "graph/graph.h"
#include "workload/combine.h"
#include "workload/sheets/sheet.h"

namespace runoff {

inline constexpr const char* table_metadata_key = "runoff.table";

struct TableSchema {
  struct Feature {
    std::string name;
    // None for a number. The model takes a category's position among them, and NaN for any other.
    std::vector<std::string> categories;
  };
  // A number's score is (value - mean) / scale.
  struct Target {
    std::string name;
    double mean = 0;
    double scale = 1;
  };

  // In the order of the input's columns.
  std::vector<Feature> features;
  std::vector<Target> targets;

  std::vector<std::string> feature_names() const;
};

std::string schema_json(const TableSchema& schema);
// Throws InputError.
TableSchema parse_schema(std::string_view json);
// Null if the model has none.
std::shared_ptr<const TableSchema> schema_of(const Model& model);

// The features of a table, for read_sheet. Throws InputError if it lacks one.
std::vector<SheetColumn> feature_columns(const TableSchema& schema, const Header& header);
// What was missing or unknown in those columns.
std::vector<std::string> gap_notes(const Sheet& sheet, const Header& header, size_t features);

// `batch` rows to a sample, unless the input fixes their number. With `has_classes`, a column of
// the target's name gives the labels.
SharedCorpus schema_corpus(TextFile& file, const TableSchema& schema, const ValueInfo& input,
                           int64_t batch, bool has_classes, const std::string& name_prefix,
                           std::vector<std::string>& notes);

// One row by the names of its cells, from any thread.
class RowEncoder {
 public:
  explicit RowEncoder(std::shared_ptr<const TableSchema> schema);

  // [1, features]. Throws InputError.
  Tensor encode(const std::vector<std::string>& names, const std::vector<std::string>& cells) const;

 private:
  std::shared_ptr<const TableSchema> schema_;
  std::vector<Categories> categories_;
};

}  // namespace runoff
