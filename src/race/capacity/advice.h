// The recommendation of `runoff capacity`, in words.
#pragma once

#include "result/result.h"

namespace runoff {

Verdict decide_capacity(const Result& result);

}  // namespace runoff
