// Counts how far one contestant's predictions agree with the reference's, over a corpus.
#pragma once

#include <set>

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
  // The reference always chose the same class, so a constant would agree with it.
  bool saw_one_class() const { return chosen_.size() == 1; }

 private:
  struct Share {
    double part = 0;
    double whole = 0;

    void add(double more, double of = 1) {
      part += more;
      whole += of;
    }
  };

  void compare_classes(const Item& item, const Prediction& got, const Prediction& want);
  void compare_boxes(const Item& item, const Prediction& got, const Prediction& want);
  void compare_masks(const Item& item, const Mask& got, const Mask& want);
  void compare_embeddings(const Item& item, const Prediction& got, const Prediction& want);
  void compare_with_label(const Item& item, const Prediction& got);
  void remember(WorstInput input);

  const Processing& processing_;
  int64_t inputs_ = 0;
  // The task's two scores.
  Share first_;
  Share second_;
  // For each class of a mask, the pixels that both give it, of those that either does.
  std::map<uint16_t, Share> overlaps_;
  std::set<int64_t> chosen_;
  Share top1_accuracy_;
  Share top5_accuracy_;
  std::vector<WorstInput> worst_;
};

}  // namespace runoff
