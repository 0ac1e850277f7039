// Predictions as CSV: a line for each row, picture or text, in the order of the input.
#pragma once

#include "workload/tasks/prediction.h"

namespace runoff {

class PredictionTable {
 public:
  // Throws InputError for a task whose predictions are no row.
  PredictionTable(const Processing& processing, bool names_items);

  // A batch of `rows`.
  void add(const Sample& sample, int64_t rows, const TensorSet& outputs);
  const std::string& content() const { return content_; }

 private:
  using Cells = std::vector<std::pair<std::string, std::string>>;

  Cells class_cells(const Prediction& prediction) const;
  Cells output_cells(const TensorSet& outputs, int64_t row, int64_t rows) const;

  Processing processing_;
  bool names_items_;
  size_t width_ = 0;
  std::string content_;
};

}  // namespace runoff
