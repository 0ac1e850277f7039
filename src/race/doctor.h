// Finds out what this machine can run. Each runtime really runs a model, since finding its files
// does not prove that they work.
#pragma once

#include "base/progress.h"
#include "result/checkup.h"

namespace runoff {

// `thorough` also tries what is slow to compile or build.
Checkup examine_machine(bool thorough, Progress& progress);

}  // namespace runoff
