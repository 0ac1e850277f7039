// The same workload at several batch sizes, each with its parity checked.
#pragma once

#include "race/contest.h"

namespace runoff {

struct Batches {
  // Ascending by batch size. Never empty.
  std::vector<std::unique_ptr<Contest>> contests;
  // Which sizes were left out, and why.
  std::vector<std::string> warnings;
};

// Without `sizes`, or if the model takes none of them, it has the model's own.
Batches check_batches(const RaceOptions& options, const std::vector<int64_t>& sizes,
                      Progress& progress);

}  // namespace runoff
