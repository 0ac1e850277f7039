// Tells a faulty node from one that only passes on, or amplifies, what went wrong before it.
#pragma once

#include "race/locate_bisection.h"

namespace runoff {

struct Diagnosis {
  Span span;
  // An excerpt with a larger error than this shows the same finding.
  double tolerance = 0;
};

// Fills in the finding and its evidence. Throws Error if there is no node to blame.
Diagnosis diagnose(Trial& trial, Location& location);

}  // namespace runoff
