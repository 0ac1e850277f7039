// The pictures that `run -o` draws predictions into.
#pragma once

#include <deque>

#include "race/subject.h"
#include "workload/tasks/prediction.h"

namespace runoff::cli {

// A .png, a .jpg or a folder.
bool takes_drawings(const std::string& target);

class Drawings {
 public:
  // Names every file, and throws InputError if one could not be written or is an input.
  Drawings(const std::string& target, const Workload& workload);

  // For each of the workload's items, in order.
  void draw_next(const Item& item, const Prediction& prediction);

 private:
  const Processing& processing_;
  std::deque<Path> files_;
};

}  // namespace runoff::cli
