// Sets each row's parity.
#pragma once

#include "race/collector.h"

namespace runoff {

// As the user typed them.
struct ParityOptions {
  // A contestant's name or a runtime spec. Empty for the usual order.
  std::string reference;
  // Replaces the limit of every precision.
  std::optional<double> tolerance;
  // What the predictions of a row of a low precision must reach. Nothing for the task's default.
  std::optional<double> min_agreement;
};

// `seats` parallels result.contestants. Throws InputError if the inputs are at fault.
void check_parity(const Subject& subject, const std::vector<Seat>& seats, Collector& collector,
                  const ParityOptions& options, Result& result);

}  // namespace runoff
