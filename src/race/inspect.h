// Looks into a model without reading its weights.
#pragma once

#include "race/subject.h"
#include "result/inspection.h"

namespace runoff {

Inspection inspect_model(const SubjectOptions& options, Progress& progress);

}  // namespace runoff
