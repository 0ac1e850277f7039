// The report of `runoff train`.
#pragma once

#include "report/page.h"
#include "training/record.h"

namespace runoff {

// What was chosen, before the first step.
Table choices_table(const training::TrainingRecord& record);
// A `brief` one leaves out the choices and notes, which the terminal has shown.
Page training_page(const training::TrainingRecord& record, bool brief);

}  // namespace runoff
