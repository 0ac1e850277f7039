// What this machine can do at best, measured with the engine's own inner loops.
#pragma once

#include <string>

namespace runoff::benchmarks {

struct Limits {
  // A matrix product whose operands stay in L1.
  double peak_gflops = 0;
  // A matrix far larger than the caches, read once.
  double bandwidth_gb_s = 0;
};

// Over all the threads together.
Limits measure_limits(const std::string& instruction_set, int threads);

}  // namespace runoff::benchmarks
