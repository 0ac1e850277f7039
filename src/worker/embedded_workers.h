// The workers' Python and C# code, which is built into the binary.
#pragma once

#include <string>

#include "os/process.h"

namespace runoff {

// The command that runs `job` ("serve" or "export") in `python`. Unpacks the code into `scratch`,
// which must outlive the process, unless it is already there.
os::Command python_worker_command(const Path& python, const std::string& job, const Path& scratch);
// Returns the project's file.
Path unpack_dotnet_worker(const Path& folder);

// Each changes whenever that code does.
std::string python_worker_sha256();
std::string dotnet_worker_sha256();

}  // namespace runoff
