// One contestant's parity over all the samples so far: of its values, and of its predictions.
#pragma once

#include "race/parity.h"
#include "race/tally.h"

namespace runoff {

// The reference's side of one chunk.
struct Truth {
  std::span<const Sample> samples;
  // Empty if there is no reference.
  Answers answers;
  // What the selections chose from, where indices differ.
  Answers operands;
  // For each sample, if there is a task and a reference.
  std::vector<std::vector<Prediction>> predictions;
};

class Scorecard {
 public:
  Scorecard(const Processing& processing, ParityRules rules);

  void add(const Answers& answers, const Truth& truth);
  // Nothing if there is no task.
  std::optional<Agreement> agreement() const;
  // By the values alone.
  Judgement judge_values() const { return judge_.conclude(); }
  // By the predictions, unless the outputs are malformed or the predictions prove nothing.
  Judgement judge_predictions(double threshold) const;

 private:
  void tally(const Sample& sample, const TensorSet& outputs, const std::vector<Prediction>* want);

  const Processing& processing_;
  Judge judge_;
  Tally tally_;
  // Why the outputs gave no predictions, or "".
  std::string unusable_;
};

}  // namespace runoff
