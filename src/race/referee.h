// Chooses the reference, and sets each row's parity.
#pragma once

#include "race/collector.h"

namespace runoff {

struct RefereeOptions {
  // A contestant's name or a runtime spec. Empty for the usual order.
  std::string reference;
  // Replaces the limit of every precision.
  std::optional<double> tolerance;
  // Timing follows, so keep the workers, and check fewer inputs if calls are slow.
  bool timing = false;
};

// `seats` parallels result.contestants. Throws InputError if the inputs are at fault.
void check_parity(const Subject& subject, Field& field, std::vector<Seat>& seats,
                  const RefereeOptions& options, Result& result, Progress& progress);

}  // namespace runoff
