// Judges a contestant's outputs against the reference's.
#pragma once

#include <set>
#include <vector>

#include "graph/dataflow.h"
#include "result/result.h"

namespace runoff {

// For each sample, the outputs of one call.
using Answers = std::vector<TensorSet>;

struct ParityRules {
  double limit = 1e-3;
  std::map<std::string, Choice> choices;
  // For each sample, the tensors that the selections chose from. Without them no tie is seen.
  Answers operands;
  // Outputs whose values cannot be judged, and why.
  std::map<std::string, std::string> unstable;
};

struct Judgement {
  Status status = Status::ok;
  std::string reason;
  // The largest over all values; nothing if there were none, or if it is infinite.
  std::optional<double> error;
  // The outputs in which values or shapes differ.
  std::set<std::string> differing;
};

// Outputs are matched by name. Those that `want` lacks are passed over.
Judgement judge(const Answers& got, const Answers& want, const ParityRules& rules);

}  // namespace runoff
