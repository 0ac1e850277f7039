// Starts the Python code that is built into the binary.
#pragma once

#include <string>

#include "os/process.h"

namespace runoff {

// The command that runs `job` ("serve" or "export") in `python`. Unpacks the code into `scratch`,
// which must outlive the process, unless it is already there.
os::Command python_worker_command(const Path& python, const std::string& job, const Path& scratch);

// Changes whenever the code does.
std::string python_worker_sha256();

}  // namespace runoff
