// Runs a model on one runtime, for its outputs.
#pragma once

#include "race/winner.h"

namespace runoff {

struct PredictOptions {
  SubjectOptions subject;
  // Empty takes the first runtime that can load the model.
  std::string runtime;
  std::optional<int> threads;
  std::optional<double> timeout_s;
  // For a result in the model's place.
  bool trust = false;
  std::optional<Winner> winner;
};

// Puts a result's winner into the options.
Subject prepare_prediction(PredictOptions& options, Progress& progress);

using Consumer = std::function<void(const Sample& sample, const TensorSet& outputs)>;

// Hands over the outputs of each sample as they come. Throws Error, with each runtime's reason, if
// none can run the model.
void predict(const Subject& subject, const PredictOptions& options, const Consumer& consume,
             Progress& progress);

// One array for each output: the samples joined along the first axis. Scalars become a list.
TensorSet join_samples(const std::vector<TensorSet>& samples);

}  // namespace runoff
