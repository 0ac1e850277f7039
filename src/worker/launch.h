// From a contestant's spec to the command that starts its worker.
#pragma once

#include "base/progress.h"
#include "os/process.h"
#include "runtimes/catalog.h"
#include "runtimes/spec.h"

namespace runoff {

// `runoff worker service FOLDER COMMAND...` puts the worker of that command behind a server.
inline constexpr const char* service_worker = "service";

struct Launch {
  os::Command command;
  // The library, interpreter or program that was found.
  Path location;
};

// Of a runtime that is a library. These two throw UnavailableError too.
Path find_library(const RuntimeSpec& spec);
void require_device(const RuntimeSpec& spec);

// Throws UnavailableError, with the command that installs what is missing. `scratch` must outlive
// the workers.
Launch find_launch(const RuntimeSpec& spec, int threads, const Path& scratch, Progress& progress);

// How to have it without Python. Empty if that cannot be.
std::string archive_cure(const RuntimeFacts& facts);

}  // namespace runoff
