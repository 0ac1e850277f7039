// Sets each row's parity.
#pragma once

#include "race/collector.h"

namespace runoff {

struct Truth;

// One contestant's answers to one chunk, just after they were judged.
struct Hearing {
  size_t row;
  // What was heard before no longer counts, as when the reference is replaced.
  bool is_first;
  const Answers& answers;
  const Truth& truth;
  const ParityRules& rules;
  // The outputs that have differed so far.
  const std::set<std::string>& differing;
};

// As the user typed them.
struct ParityOptions {
  // A contestant's name or a runtime spec. Empty for the usual order.
  std::string reference;
  // Replaces the limit of every precision.
  std::optional<double> tolerance;
  // What the predictions of a row of a low precision must reach. Nothing for the task's default.
  std::optional<double> min_agreement;
  // For whoever needs more than each row's status.
  std::function<void(const Hearing&)> listen;
};

// `seats` parallels result.contestants. Throws InputError if the inputs are at fault.
void check_parity(const Subject& subject, const std::vector<Seat>& seats, Collector& collector,
                  const ParityOptions& options, Result& result);

}  // namespace runoff
