// The regression gate. docs/compare.md gives the rules and their reasons.
#pragma once

#include <functional>

#include "result/regression.h"
#include "result/stored.h"

namespace runoff {

// How much slower a contestant may get: side by side, against a control, and with neither.
inline constexpr double live_margin = 0.05;
inline constexpr double controlled_margin = 0.08;
inline constexpr double wide_margin = 0.25;

// Is given a contestant that both results timed.
using SpeedCheck = std::function<Check(const Contestant& before, const Contestant& after)>;

// The changes, and every check of every contestant.
ComparedPair compare_results(const Result& before, const Result& after, const SpeedCheck& speed);

// The boundary that decided both, or else the model's.
Boundary shared_boundary(const Result& before, const Result& after);
// With the two medians and no grade yet.
Check start_speed_check(const Contestant& before, const Contestant& after, Boundary boundary);
// From its ratio, interval and margin.
Grade grade_interval(const Check& check);

// Races from different times, matched by machine, model and shapes. `margin` replaces the defaults.
// Throws InputError for a result that is no race.
std::vector<ComparedPair> compare_stored(const std::vector<StoredResult>& before,
                                         const std::vector<StoredResult>& after,
                                         std::optional<double> margin);

}  // namespace runoff
