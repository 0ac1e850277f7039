// From a model's outputs to what an application acts on.
#pragma once

#include "workload/processing.h"
#include "workload/sample.h"

namespace runoff {

struct Guess {
  int64_t label = 0;
  float score = 0;
};

// For one row of a batch. Only the field of its task is filled.
struct Prediction {
  // The likeliest first.
  std::vector<Guess> classes;
};

// One for each row of the batch. Throws InputError if the outputs do not suit the task.
std::vector<Prediction> postprocess(const Processing& processing, const Prepared& prepared,
                                    const TensorSet& outputs);

// The class's name, or else its number.
std::string label_text(const Processing& processing, int64_t label);

}  // namespace runoff
