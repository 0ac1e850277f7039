// Heats and rounds: who runs when, and when to stop. docs/method.md gives the reasons.
#pragma once

#include "base/progress.h"
#include "race/track.h"

namespace runoff {

struct Schedule {
  // The budget runs from `start_s`, on the track's clock.
  double start_s = 0;
  double budget_s = 0;
  // Rounds that are run even past the budget.
  int64_t least_rounds = 1;
  // Fixed counts: timed calls for each row, and warm-up calls for each worker.
  std::optional<int64_t> runs;
  std::optional<int64_t> warmup;
  // With inputs of several shapes, the number of inputs: a slice takes each equally often.
  int64_t group = 1;
  // Whether each slice of calls is followed by one of whole requests, and what processing adds to
  // a request.
  bool end_to_end = false;
  double processing_s = 0;
  // The one that decides.
  Boundary boundary = Boundary::model;
  double tie_margin = 0.03;
  uint64_t seed = 0;
  bool by_mean = false;
  // Whether a row meets the requirements so far. Only the lead among those that do can end a race.
  std::function<bool(const Contestant&)> may_win = [](const Contestant&) { return true; };
};

// Times the rows that may run, and fills in their heats. A row whose worker fails is marked so and
// loses its samples. On Interrupted, the whole rounds so far stay in the rows.
void run_heats(std::vector<Contestant>& rows, Track& track, const Schedule& schedule,
               Progress& progress);

// The share of the error rate that may be spent on a look at the data after this many heats; 0 if
// no look is planned there. What the looks leave, at least a half, is spent when the budget ends.
double look_share(int64_t heats);

}  // namespace runoff
