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
  // An output is missing, has another type or shape, or holds a NaN that the reference's does not.
  bool malformed = false;
  // Whatever the contestant had answered, an output could not have been judged.
  bool vacuous = false;
  // The predictions decided, not the values.
  bool by_predictions = false;
};

// The reference's side of some samples.
struct Wanted {
  const Answers& answers;
  // For each sample, the tensors that the selections chose from. Without them no tie is seen.
  Answers operands;
  // Without them the samples are numbered.
  std::vector<std::string> names;
};

class OutputJudge;

// Gathers evidence in constant memory. Outputs are matched by name, and those that the reference
// lacks are passed over.
class Judge {
 public:
  explicit Judge(ParityRules rules);
  ~Judge();
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;

  void add(const Answers& got, const Wanted& want);
  Judgement conclude() const;

 private:
  ParityRules rules_;
  std::vector<OutputJudge> outputs_;
};

// All at once.
Judgement judge(const Answers& got, const Answers& want, const ParityRules& rules,
                const Answers& operands = {});

}  // namespace runoff
