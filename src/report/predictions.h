// Predictions, for people and as JSON.
#pragma once

#include "report/style.h"
#include "workload/tasks/prediction.h"

namespace runoff {

std::string render_prediction(const Processing& processing, const Item& item,
                              const Prediction& prediction, const Style& style);

// One object on one line.
std::string prediction_json(const Processing& processing, const Item& item,
                            const Prediction& prediction);
// For one row of a table: the class or number as "prediction", and each class's probability.
std::string row_prediction_json(const Processing& processing, const Prepared& row,
                                const TensorSet& outputs);
// The whole document, from such lines.
std::string predictions_json(const Processing& processing, const std::vector<std::string>& lines);

}  // namespace runoff
