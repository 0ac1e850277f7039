// From data to a model file.
#pragma once

#include "base/progress.h"
#include "training/options.h"
#include "training/record.h"

namespace runoff::training {

// Writes the model, and removes its checkpoint. `announce` gets the record once all is chosen.
TrainingRecord train(TrainOptions options, Progress& progress,
                     const std::function<void(const TrainingRecord&)>& announce = {});

}  // namespace runoff::training
