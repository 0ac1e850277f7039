// The worker's end of the protocol.
#pragma once

#include <functional>

#include "runtimes/runtime.h"

namespace runoff {

// Opens the runtime, greets, and answers requests until the parent closes the pipe.
void serve_worker(const std::string& name, const std::function<std::unique_ptr<Runtime>()>& open);

}  // namespace runoff
