// Runs a tiny model on a runtime, in a worker, to see what it can do here.
#pragma once

#include "base/progress.h"
#include "result/checkup.h"
#include "runtimes/catalog.h"

namespace runoff {

// `thorough` also tries what is slow to compile or build.
Capability try_runtime(const RuntimeFacts& runtime, bool thorough, const Path& scratch,
                       Progress& progress);

}  // namespace runoff
