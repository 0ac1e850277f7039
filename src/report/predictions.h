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
// The whole document, from such lines.
std::string predictions_json(const Processing& processing, const std::vector<std::string>& lines);

}  // namespace runoff
