// Counts over a whole model. None holds more than a small part of the weights in memory.
#pragma once

#include "graph/graph.h"

namespace runoff {

struct Survey {
  std::map<std::string, int64_t> operators;
  int64_t parameters = 0;
  uint64_t weight_bytes = 0;
  // What the model computes in: "int8" if it is quantised, else the type of most of its floats.
  std::string precision;
  // Operators whose outputs change from call to call.
  std::vector<std::string> random_operators;
};

// Reads no weight.
Survey survey_model(const Model& model);

// Float32 weights so small that arithmetic on them takes a slow path on some CPUs.
int64_t count_denormal_weights(const Model& model);

}  // namespace runoff
