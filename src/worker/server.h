// The worker's end of the protocol.
#pragma once

#include "worker/instances.h"

namespace runoff {

// Opens the runtime, greets, and answers requests until the parent closes the pipe.
void serve_worker(const std::string& name, const OpenRuntime& open);

}  // namespace runoff
