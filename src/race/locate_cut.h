// Finds a small part of a model that shows a finding when it runs alone.
#pragma once

#include "race/locate_diagnosis.h"

namespace runoff {

struct Cut {
  // In order.
  std::vector<size_t> nodes;
  // The computed tensors that it is given.
  Names given;
  Excerpt excerpt;
  // The output with the largest error.
  std::string worst_output;
  double error = 0;
};

// Starts from the span, takes in its neighbours until the error shows, and then drops nodes from
// both ends for as long as it stays. Throws Error if not even the whole model shows it.
Cut find_smallest_cut(Trial& trial, const Diagnosis& diagnosis);

}  // namespace runoff
