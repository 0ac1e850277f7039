#include "report/prediction_table.h"

#include <algorithm>

#include "base/element_text.h"
#include "report/formats/formats.h"
#include "workload/sheets/schema.h"
#include "workload/table_cells.h"
#include "workload/tasks/classes.h"

namespace runoff {
namespace {

// With more, only the best has its probability.
constexpr int64_t most_listed_classes = 100;

}  // namespace

PredictionTable::PredictionTable(const Processing& processing, bool names_items)
    : processing_(processing), names_items_(names_items) {
  if (processing.task == Task::detect || processing.task == Task::segment) {
    throw InputError("boxes and masks do not fit a row of CSV; write them with --json");
  }
  processing_.outputs.top_k = most_listed_classes;
}

PredictionTable::Cells PredictionTable::class_cells(const Prediction& prediction) const {
  std::vector<Guess> guesses = prediction.guesses;
  const std::string best = class_name(processing_, guesses.at(0).class_index);
  Cells cells{{"prediction", parse_number(best) && !contains(best, ",") ? best : csv_text(best)}};
  if (prediction.class_count > most_listed_classes) {
    cells.emplace_back("probability", text("{}", guesses[0].score));
    return cells;
  }
  std::ranges::sort(guesses, {}, &Guess::class_index);
  for (const Guess& guess : guesses) {
    cells.emplace_back(
        width_ > 0 ? "" : "probability_" + class_name(processing_, guess.class_index),
        text("{}", guess.score));
  }
  return cells;
}

PredictionTable::Cells PredictionTable::output_cells(const TensorSet& outputs, int64_t row,
                                                     int64_t rows) const {
  Cells cells;
  for (const auto& [name, tensor] : outputs) {
    if (tensor.size() % rows != 0) {
      throw InputError("output \"{}\" has no row for each input; write an .npz", name);
    }
    const int64_t width = tensor.size() / rows;
    const bool is_named = processing_.table && std::ssize(processing_.table->targets) == width;
    for (int64_t column = 0; column < width; ++column) {
      const std::string suffix =
          is_named ? processing_.table->targets[column].name : std::to_string(column);
      const int64_t index = row * width + column;
      cells.emplace_back(width == 1 ? name : text("{}_{}", name, suffix),
                         tensor.dtype() == DType::float64 ? text("{}", tensor.at<double>(index))
                         : is_floating(tensor.dtype())    ? text("{}", tensor.at<float>(index))
                                                          : element_text(tensor, index));
    }
  }
  return cells;
}

void PredictionTable::add(const Sample& sample, int64_t rows, const TensorSet& outputs) {
  const std::vector<Prediction> predictions = postprocess(processing_, sample.prepared, outputs);
  rows = predictions.empty() ? rows : std::ssize(predictions);
  for (int64_t row = 0; row < rows; ++row) {
    const std::optional<Item> item = sample.item(row, rows);
    if (!item) {
      continue;
    }
    Cells cells;
    if (processing_.task == Task::embed) {
      const std::vector<float>& values = predictions[row].embedding;
      cells = output_cells(
          {{"embedding", Tensor::of(DType::float32, {std::ssize(values)}, values)}}, 0, 1);
    } else {
      cells =
          predictions.empty() ? output_cells(outputs, row, rows) : class_cells(predictions[row]);
    }
    if (names_items_) {
      cells.insert(cells.begin(), {"input", csv_text(item->name)});
    }
    for (size_t index = 0; width_ == 0 && index < cells.size(); ++index) {
      content_ += csv_text(cells[index].first) + (index + 1 < cells.size() ? ',' : '\n');
    }
    width_ = width_ == 0 ? cells.size() : width_;
    if (cells.size() != width_) {
      throw InputError("the outputs vary in size, which CSV cannot hold; write an .npz");
    }
    for (size_t index = 0; index < cells.size(); ++index) {
      content_ += cells[index].second + (index + 1 < cells.size() ? ',' : '\n');
    }
  }
}

}  // namespace runoff
