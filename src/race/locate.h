// `check --locate`: parity, and then where each contestant that mismatches goes wrong.
#pragma once

#include "race/race.h"
#include "result/location.h"

namespace runoff {

inline constexpr const char* default_reproducer_folder = "runoff-reproducers";

struct LocatedResult {
  Result result;
  // One for each contestant that mismatches.
  std::vector<Location> locations;
};

// Each reproducer gets a new folder in `reproducers`, or in the default if that is empty. After an
// interruption the result is partial, and keeps what was found.
LocatedResult check_and_locate(RaceOptions options, const Path& reproducers, Progress& progress);

}  // namespace runoff
