// Two models on the same runtimes, timed in the same rounds.
#pragma once

#include "race/race.h"
#include "result/regression.h"

namespace runoff {

struct DuelOptions {
  // Its model is the old one. All else holds for both.
  RaceOptions race;
  std::string new_model;
  std::optional<double> margin;
  // Outputs that differ from the old model's are a regression.
  bool same_outputs = false;
};

ComparedPair run_duel(const DuelOptions& options, Progress& progress);

}  // namespace runoff
