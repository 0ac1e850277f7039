// A PyTorch source's files: from the cache if they are there, else by building and exporting it.
#pragma once

#include "sources/export_job.h"
#include "sources/origin.h"
#include "sources/source.h"

namespace runoff {

ModelFiles resolve_torch_source(const Origin& origin, const SourceRequest& request,
                                const BuildPlan& plan, Progress& progress);

}  // namespace runoff
