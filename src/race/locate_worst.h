// Remembers, while parity is checked, the input on which each contestant did worst.
#pragma once

#include "race/parity_error.h"
#include "race/referee.h"

namespace runoff {

struct WorstCase {
  std::string sample;
  TensorSet inputs;
  // The reference's outputs for it: those in which the contestant differs.
  TensorSet wanted;
  double error = 0;
};

class WorstCases {
 public:
  void add(const Hearing& hearing);
  // Nothing if the row never differed.
  std::optional<WorstCase> of(size_t row) const;

 private:
  struct Candidate {
    std::string sample;
    TensorSet inputs;
    TensorSet wanted;
    std::map<std::string, double> errors;
  };

  struct Record {
    // By output, since which outputs count is known only at the end.
    std::map<std::string, std::shared_ptr<const Candidate>> worst;
    std::map<std::string, MeanSquare> scales;
    std::set<std::string> differing;
    double limit = 0;
  };

  std::map<size_t, Record> records_;
};

}  // namespace runoff
