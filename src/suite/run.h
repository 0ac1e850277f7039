// Runs the races of a suite that have no result yet, here or on other machines.
#pragma once

#include "suite/connection.h"
#include "suite/store.h"

namespace runoff::suite {

struct RunOptions {
  // None means this machine, under `label`.
  std::vector<std::string> hosts;
  std::string label;
  SshOptions ssh;
  // Races that have a result run again.
  bool fresh = false;
};

// Returns a sentence for each race or host that gave no result. It also returns if interrupted.
std::vector<std::string> run_suite(const Suite& suite, const Store& store,
                                   const RunOptions& options, const RunBench& run_bench,
                                   Progress& progress);

// Whether a check failed. A runtime that is absent is no failure, unless nobody was timed.
bool has_failed_in_suite(const Result& result);

}  // namespace runoff::suite
