// The whole job: from a model's name to a result.
#pragma once

#include "race/referee.h"

namespace runoff {

inline constexpr double default_budget_s = 45;

// A race that has ended, while its contestants can still be started.
struct Aftermath {
  // One for each row.
  const std::vector<RuntimeSpec>& specs;
  Field& field;
  const Result& result;
};

// As the user typed them.
struct RaceOptions {
  SubjectOptions subject;
  std::vector<std::string> runtimes;
  // Adds the rows that are slow to compile.
  bool all = false;
  std::optional<int> threads;
  std::optional<double> timeout_s;
  ParityOptions parity;
  std::string label;

  // False checks parity alone.
  bool timing = true;
  std::optional<double> budget_s;
  std::optional<int64_t> runs;
  std::optional<int64_t> warmup;
  // Nothing for end to end if there is processing or a service, and else the model.
  std::optional<Boundary> boundary;
  double tie_margin = 0.03;
  std::string allowed_precision;
  std::vector<Requirement> requirements;
  std::optional<Preference> prefer;

  std::function<void(const Aftermath&)> afterwards;
};

// If it is interrupted once workers have started, it returns a partial result.
Result run_race(const RaceOptions& options, Progress& progress);

}  // namespace runoff
