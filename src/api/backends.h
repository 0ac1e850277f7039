// Sessions on the other runtimes: in this process, or behind a worker.
#pragma once

#include "api/deployment.h"
#include "race/subject.h"
#include "runtimes/runtime.h"
#include "runtimes/spec.h"

namespace runoff::api {

// Returns a function that throws InputError once a file of the model has changed. A later load
// would otherwise give answers from another model.
std::function<void()> watch_files(const Subject& subject);

// Both set the deployment's backend and version.

// With `load.fixed_shapes`, inputs of other shapes get a second load when they first come.
void load_library(const RuntimeSpec& spec, const LoadOptions& load, const Subject& subject,
                  Deployment& deployment);
// Calls take turns. A worker that has died is replaced for the next.
void start_worker(const RuntimeSpec& spec, Subject subject, bool fixes_shapes,
                  Deployment& deployment);

}  // namespace runoff::api
