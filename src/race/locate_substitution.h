// Finds the step that the outputs' error comes from, where earlier tensors differ to no effect.
//
// Comparing tensors cannot do that once they all differ. So each probe runs the rest of the model
// from the reference's values at some place, and the place is bisected for where the error goes.
#pragma once

#include "race/locate_bisection.h"

namespace runoff {

struct DecisiveStep {
  // Its errors are those of a run alone, on the reference's inputs.
  Span span;
  // Of `span.tensor` in that run, in the reference's type.
  Tensor value;
  // Whether the outputs agree once all up to the step is put right.
  bool explains_outputs = false;
};

// Nothing unless one step causes most of the outputs' error, and errs by more than rounding does.
std::optional<DecisiveStep> find_decisive_step(Trial& trial);

}  // namespace runoff
