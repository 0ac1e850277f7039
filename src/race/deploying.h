// The lines that put a race's winner to work.
#pragma once

#include "race/race.h"

namespace runoff {

// `file` is where the result is saved, or empty. There are none if it has no winner that runs here.
std::vector<std::string> deploying_lines(const Result& result, const RaceOptions& race,
                                         const std::string& file);

}  // namespace runoff
