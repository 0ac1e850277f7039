// The recommendation, in words.
#pragma once

#include "result/result.h"

namespace runoff {

// From the result's contestants and comparisons.
Verdict decide(const Result& result);

// "95% interval 1.38 to 1.44", or why there is none.
std::string interval_text(const Comparison& pair);

// The exit status that a result earns: whether a check failed.
bool has_failed(const Result& result);

}  // namespace runoff
