// The folder of a suite's results: a subfolder for each machine, and in it a file for each race.
#pragma once

#include "result/stored.h"
#include "suite/suite.h"

namespace runoff::suite {

// Machines share no file, so their threads, or the tasks of a cluster, need no lock.
class Store {
 public:
  explicit Store(Path folder) : folder_(std::move(folder)) {}

  // Throws InputError if the machine's results could not be saved.
  void prepare(const std::string& machine) const;
  // Whether a whole result of this very race is there, in which somebody was timed.
  bool is_done(const std::string& machine, const Race& race) const;
  // Moves this race's result, if there is one, to the hidden folder .replaced.
  void retire(const std::string& machine, const Race& race) const;
  // The same for the races that the suite no longer has.
  void retire_dropped(const std::string& machine, const Suite& suite) const;
  void save(const std::string& machine, const Race& race, std::string_view json) const;
  // Those of the races as they now stand, from every machine that has run them.
  std::vector<StoredResult> results(const Suite& suite) const;

 private:
  Path file_of(const std::string& machine, const Race& race) const;

  Path folder_;
};

}  // namespace runoff::suite
