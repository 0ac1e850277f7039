// The winner of a stored result, and how to run it again. A result is data: nothing that it names
// is executed unless the user trusts it.
#pragma once

#include "race/subject.h"
#include "runtimes/spec.h"

namespace runoff {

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
  bool fixed_shapes = false;
  // The processing: what the model's file lacks of it, and the steps that the race applied.
  Metadata metadata;
  Settings settings;
  int instances = 1;
  // If the instances were callers of one model, the threads of them all.
  std::optional<int> throughput_threads;
};

// Whether a result stands in the model's place. Throws InputError if a runtime is named as well.
bool names_winner(const std::string& model, const std::string& runtime);
// Throws InputError, with the cure.
Winner read_winner(const Path& file, bool trusted);
// Why such a row runs only from a trusted result, or "".
std::string risk_of_running(const std::string& runtime,
                            const std::map<std::string, std::string>& options);

// Puts the winner's model and processing under what the user gave, and its shapes if they are to
// be kept and the user gave none.
void adopt_winner(const Winner& winner, bool keeps_shapes, SubjectOptions& options);

// Throws InputError if the model is no longer the one that was raced.
void require_same_model(const Winner& winner, const Subject& now);
// A sentence if this CPU or this version of the runtime is not the race's, and otherwise "".
std::string changes_since(const Winner& winner, const std::string& version);

}  // namespace runoff
