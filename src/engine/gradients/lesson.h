// All that defines a run of training, as the engine sees it.
#pragma once

#include "engine/gradients/formulas.h"
#include "graph/graph.h"

namespace runoff::engine {

struct Lesson {
  // It has one input, and one output: the scores of each example in a batch.
  Model model;
  // The names of the weights that gradients change, and of the running means and variances of the
  // batch normalisations that go by the batch.
  std::vector<std::string> parameters;
  std::vector<std::string> statistics;

  // A row for each example. The targets are floats [examples, width], with one for a class.
  Tensor inputs;
  Tensor targets;
  // The examples to learn from: int64.
  Tensor rows;
  // If set, the inputs are bytes [examples, height, width, channels], and the model gets them as
  // floats from 0 to 1.
  std::optional<Augmentation> pictures;
  bool channels_first = true;

  int64_t batch = 1;
  // For Trainer::scores.
  int64_t scoring_batch = 1;
  bool shuffles = true;
  int64_t seed = 0;

  LossRule loss;
  // One for each class, or none.
  std::vector<float> class_weights;
  UpdateRule update;
  float learning_rate = 0;

  Batching batching() const { return {rows.size(), batch, shuffles}; }
};

}  // namespace runoff::engine
