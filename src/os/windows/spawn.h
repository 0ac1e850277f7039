// Starts a program within a job, with no handle but those that are meant for it.
#pragma once

#include "os/process.h"
#include "os/windows/job.h"

namespace runoff::os {

// They hold the pipes' handles, for a child whose C runtime does not inherit descriptors.
inline constexpr const char* request_handle_variable = "RUNOFF_REQUEST_HANDLE";
inline constexpr const char* reply_handle_variable = "RUNOFF_REPLY_HANDLE";

// The three are inheritable. Throws UnavailableError.
Handle spawn(const Command& command, const Job& job, HANDLE requests, HANDLE replies,
             HANDLE output);

}  // namespace runoff::os
