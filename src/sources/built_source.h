// The files of a source that needs Python: from the cache, or else by building and exporting it.
#pragma once

#include "sources/export_job.h"
#include "sources/origin.h"
#include "sources/source.h"

namespace runoff {

ModelFiles resolve_built_source(const Origin& origin, const SourceRequest& request,
                                const BuildPlan& plan, Progress& progress);

}  // namespace runoff
