// Constant folding. A large result is not computed until it is loaded, so a weight that is cast or
// transposed and then packed never stays in memory twice.
#pragma once

#include "engine/program.h"

namespace runoff::engine {

class WeightCache;

class Folder {
 public:
  // Both pointers may be null. `spent_bytes` carries the budget from one graph to the next.
  Folder(Program& program, WeightCache* weights, size_t* spent_bytes);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  // Makes the outputs of a bound operation constants, if its inputs are and the memory allows.
  bool fold(const Operation& operation);

 private:
  Program& program_;
  WeightCache* weights_;
  size_t own_spent_bytes_ = 0;
  size_t& spent_bytes_;
  // What is left for results that wait and do not grow, before they too are charged.
  size_t exempt_bytes_ = 0;
};

}  // namespace runoff::engine
