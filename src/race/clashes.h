// Versions of CUDA, cuDNN, the driver and their packages that do not go together.
#pragma once

#include "result/checkup.h"
#include "runtimes/discovery.h"

namespace runoff {

// Each is a sentence with its cure. `driver_cuda` is the newest that the driver runs, or "".
std::vector<std::string> version_clashes(const std::vector<Capability>& runtimes,
                                         const std::string& driver_cuda);
// Packages that overwrite each other's files.
std::vector<std::string> package_clashes(const Environment& environment);

}  // namespace runoff
