// Counts how far one contestant's predictions agree with the reference's, over a corpus.
#pragma once

#include "result/agreement.h"
#include "workload/tasks/prediction.h"

namespace runoff {

// The least that the first score must reach in a row of a low precision.
double default_threshold(Task task);

// Its memory does not grow with the corpus.
class Tally {
 public:
  explicit Tally(const Processing& processing) : processing_(processing) {}

  // `want` is null where there is no reference.
  void add(const Item& item, const Prediction& got, const Prediction* want);
  Agreement conclude() const;

 private:
  const Processing& processing_;
  Agreement agreement_;
  int64_t compared_ = 0;
  int64_t same_ = 0;
};

}  // namespace runoff
