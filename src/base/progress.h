// How long work tells the user what it is doing. This base class tells nobody.
#pragma once

#include <optional>
#include <string>

namespace runoff {

class Progress {
 public:
  virtual ~Progress() = default;

  // What is under way. Replaces the previous step.
  virtual void step(const std::string& /*what*/, std::optional<double> /*left_s*/) {}
  // The current step is still going.
  virtual void tick() {}
  // A line that stays.
  virtual void note(const std::string& /*line*/) {}
};

}  // namespace runoff
