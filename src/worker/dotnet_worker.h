// The .NET worker, built with the user's SDK on first use and kept in the cache.
#pragma once

#include "base/progress.h"
#include "os/process.h"

namespace runoff {

// In $DOTNET_ROOT or on PATH; empty if there is none.
Path find_dotnet();

// `adapter` is the name of one in workers/dotnet/Adapters. Throws UnavailableError if there is no
// SDK, or if the adapter's packages cannot be had.
os::Command dotnet_worker_command(const std::string& adapter, bool for_gpu, Progress& progress);

}  // namespace runoff
