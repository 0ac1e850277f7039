// Finds out what this machine can run. Each runtime is really started, since finding its files
// does not prove that they load.
#pragma once

#include "base/progress.h"
#include "result/checkup.h"

namespace runoff {

Checkup examine_machine(Progress& progress);

}  // namespace runoff
