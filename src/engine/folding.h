// Constant folding. A large result is not computed until it is loaded, so a weight that is cast or
// transposed and then packed never stays in memory twice.
#pragma once

#include "engine/program.h"

namespace runoff::engine {

class WeightCache;

class Folder {
 public:
  // The cache may be null.
  Folder(Program& program, WeightCache* weights) : program_(program), weights_(weights) {}

  // Makes the outputs of a bound operation constants, if its inputs are and the memory allows.
  bool fold(const Operation& operation);

 private:
  Program& program_;
  WeightCache* weights_;
  size_t spent_bytes_ = 0;
};

}  // namespace runoff::engine
