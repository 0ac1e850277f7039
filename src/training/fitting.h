// The loop over epochs: progress, checkpoints, early stopping and divergence.
#pragma once

#include "engine/engine.h"
#include "training/checkpoint.h"
#include "training/recipe.h"

namespace runoff::training {

struct Fit {
  TensorSet weights;
  std::vector<Epoch> epochs;
  int64_t kept_epoch = 0;
  // While it ran steps.
  double examples_per_s = NAN;
};

// Throws Error, with advice, if the loss diverges. That and Interrupted, which `progress` may throw
// too, leave a checkpoint.
Fit fit(const Recipe& recipe, const std::vector<int64_t>& held_out, const TrainOptions& options,
        const engine::Options& device, Progress& progress);

}  // namespace runoff::training
