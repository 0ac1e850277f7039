// Runs the Python worker's `export` job, which builds a PyTorch source and exports it to ONNX.
#pragma once

#include "runtimes/discovery.h"
#include "sources/build_cache.h"
#include "sources/origin.h"
#include "sources/source.h"

namespace runoff {

// The Python worker's name for a kind of PyTorch source.
std::string builder_name(SourceKind kind);

// The build lies in `scratch`. A failed export is recorded in it; a failed build throws InputError.
Build run_export_job(const Origin& origin, const SourceRequest& request,
                     const Environment& environment, const Path& scratch, Progress& progress);

}  // namespace runoff
