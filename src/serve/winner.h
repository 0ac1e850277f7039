// The winner of a stored result, and how to run it again. A result is data: nothing that it names
// is executed unless the user trusts it.
#pragma once

#include "race/subject.h"
#include "runtimes/spec.h"

namespace runoff::serve {

struct Winner {
  RuntimeSpec spec;
  // What to load, and what the race called it.
  std::string model;
  std::string raced_as;
  // As --shape takes them.
  std::vector<std::string> shapes;
  // Of the ONNX file that the race used.
  std::string sha256;
  std::map<std::string, std::string> data_sha256;
  std::string cpu;
  std::string version;
  int instances = 1;
};

// Throws InputError, with the cure.
Winner read_winner(const Path& file, bool trusted);

// Throws InputError if the model is no longer the one that was raced.
void require_same_model(const Winner& winner, const WorkloadRecord& now);

}  // namespace runoff::serve
