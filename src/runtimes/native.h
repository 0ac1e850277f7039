// The built-in engine's options, from those of a row or a session.
#pragma once

#include "engine/engine.h"
#include "runtimes/runtime.h"

namespace runoff {

// Opens the device, unless it is the CPU. Throws InputError and UnavailableError.
engine::Options native_options(const LoadOptions& load, int threads);

}  // namespace runoff
