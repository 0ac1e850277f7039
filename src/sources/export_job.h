// Runs the Python worker's `export` job, which builds a PyTorch source and exports it to ONNX.
#pragma once

#include "runtimes/discovery.h"
#include "sources/build_cache.h"
#include "sources/origin.h"
#include "sources/source.h"

namespace runoff {

// What processing asks of a build, where --shape leaves it open.
struct BuildPlan {
  // Height and width; or empty, to keep those of the source's example.
  Shape picture_size;
  bool varying_pictures = false;
  bool varying_text = false;
  bool without_head = false;
};

// The Python worker's name for a kind of PyTorch source.
std::string builder_name(SourceKind kind);

// The build lies in `scratch`. A failed export is recorded in it; a failed build throws InputError.
Build run_export_job(const Origin& origin, const SourceRequest& request, const BuildPlan& plan,
                     const Environment& environment, const Path& scratch, Progress& progress);

}  // namespace runoff
