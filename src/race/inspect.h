// Looks into a model without packing its weights or running it.
#pragma once

#include "race/subject.h"
#include "result/inspection.h"

namespace runoff {

Inspection inspect_model(const SubjectOptions& options, Progress& progress);

}  // namespace runoff
