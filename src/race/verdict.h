// The recommendation, in words.
#pragma once

#include "result/result.h"

namespace runoff {

// From the result's contestants and comparisons.
Verdict decide(const Result& result);

// The exit status that a result earns: whether a check failed.
bool has_failed(const Result& result);

}  // namespace runoff
