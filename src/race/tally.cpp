#include "race/tally.h"

namespace runoff {

double default_threshold(Task /*task*/) {
  return 0.95;
}

void Tally::add(const Item& /*item*/, const Prediction& got, const Prediction* want) {
  ++agreement_.inputs;
  if (want != nullptr && processing_.task == Task::classify) {
    ++compared_;
    same_ += got.classes[0].label == want->classes[0].label ? 1 : 0;
  }
}

Agreement Tally::conclude() const {
  Agreement agreement = agreement_;
  if (compared_ > 0) {
    agreement.scores = {
        {"top1", "top-1", static_cast<double>(same_) / static_cast<double>(compared_)}};
  }
  return agreement;
}

}  // namespace runoff
