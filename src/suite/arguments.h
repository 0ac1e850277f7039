// A race's arguments, built up with a note of every file that they name.
#pragma once

#include "suite/suite.h"

namespace runoff::suite {

// Each of these returns the argument to use. It throws InputError for a file that must exist and
// does not.
class Arguments {
 public:
  // Paths are relative to the suite's folder.
  explicit Arguments(const Path& suite_folder);

  std::string file(const std::string& typed);
  // [NAME=]PATH.
  std::string input(const std::string& typed);
  // With its external data, or with the Python files beside it.
  std::string model(const std::string& typed);
  // With the files that it names.
  std::string settings(const std::string& typed);
  // With those of model= and exec=.
  std::string runtime(const std::string& typed);

  void add(std::string argument) { arguments_.push_back(std::move(argument)); }
  // Fills in the race's arguments, what it reads, and its folder.
  void finish(Race& race) const;

 private:
  Path locate(const std::string& typed) const;
  bool exists(const std::string& typed) const;

  Path suite_folder_;
  std::vector<std::string> arguments_;
  std::vector<Path> reads_;
};

}  // namespace runoff::suite
