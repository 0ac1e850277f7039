// Trains a model: the batch, forward pass, loss, backward pass and update of a step are one plan.
#pragma once

#include "engine/engine.h"
#include "engine/gradients/lesson.h"

namespace runoff::engine {

// For one caller at a time.
class Trainer {
 public:
  // Throws UnsupportedError, naming the node, for what it cannot train.
  Trainer(Lesson lesson, const Options& options);
  ~Trainer();
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  const Lesson& lesson() const;

  // Allocates nothing.
  void run(int64_t steps);
  int64_t steps_done() const;
  // The mean over the steps since it was last taken. Peeking leaves it to be taken.
  double take_loss();
  double peek_loss() const;
  // The one that the schedule takes its share of.
  void set_learning_rate(float rate);

  // [rows, width] for these examples, as in inference.
  Tensor scores(std::span<const int64_t> rows);
  // Copies of the parameters and statistics, as the model has them.
  TensorSet weights() const;

  // Copies of all that later steps depend on.
  TensorSet state() const;
  // Throws InputError, and changes nothing, unless all of it fits.
  void restore(const TensorSet& state);

  // For an optimiser that works on all parameters as one vector, with Method::accumulate.
  std::vector<float> parameter_vector() const;
  void set_parameter_vector(std::span<const float> values);
  // Which of them weight decay applies to.
  std::vector<bool> decaying_parameters() const;
  // The sum over the steps since it was last taken.
  void take_gradient(std::span<float> gradient);

  // One step, part by part.
  std::vector<StepProfile> profile();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace runoff::engine
