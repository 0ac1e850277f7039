// The document of `runoff compare`: what changed, and whether that is a regression.
#pragma once

#include "result/result.h"

namespace runoff {

struct Change {
  std::string what;
  std::string before;
  std::string after;
};

// In rising order of concern. The last two fail the gate.
enum class Grade { better, same, suspect, cannot_judge, regression };

const char* grade_name(Grade grade);

// One aspect of one contestant.
struct Check {
  std::string name;
  // "parity", "accuracy", "placement", "memory", "speed", "shapes" or "outputs".
  std::string aspect;
  std::string before;
  std::string after;
  Grade grade = Grade::same;
  std::string reason;
  // New over old, for memory and speed; and what it may exceed 1 by.
  std::optional<double> ratio;
  std::optional<double> low;
  std::optional<double> high;
  std::optional<double> margin;
  std::vector<std::string> controls;
};

// One model on one machine.
struct ComparedPair {
  std::string title;
  std::vector<Change> changes;
  std::vector<Check> checks;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

struct Regression {
  std::string old_name;
  std::string new_name;
  bool live = false;
  std::vector<ComparedPair> pairs;

  bool has_failed() const;
  std::string verdict() const;
};

std::string regression_json(const Regression& regression);

}  // namespace runoff
