// Where a lesson's programs run, and its variables lie.
#pragma once

#include "engine/engine.h"
#include "engine/gradients/step.h"

namespace runoff::engine::gradients {

// The lesson and the variables must outlive it.
class Classroom {
 public:
  virtual ~Classroom() = default;

  virtual void run(int64_t steps) = 0;
  // Valid until the next call of any function.
  virtual Tensor score() = 0;
  virtual std::vector<StepProfile> profile() = 0;
  // Where the device has copies: brings a variable's tensor up to date, and the reverse.
  virtual void fetch(size_t /*slot*/) {}
  virtual void send(size_t /*slot*/) {}
};

std::unique_ptr<Classroom> cpu_classroom(const Lesson& lesson,
                                         const std::vector<Variable>& variables,
                                         const Options& options);

}  // namespace runoff::engine::gradients
