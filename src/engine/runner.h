// Runs procedures for one caller: takes each stage in turn, and plans it when it must.
#pragma once

#include <atomic>

#include "engine/action.h"
#include "engine/plan_cache.h"

namespace runoff::engine {

// Valid until the next run.
struct TimedStep {
  const Step* step;
  double time_s;
};
using Trace = std::vector<TimedStep>;

class Runner {
 public:
  explicit Runner(SharedPlans& plans) : plans_(plans) {}

  // Null if the stage has no plan for these inputs yet.
  Executor* find(const Stage& stage, std::span<const Tensor> inputs);
  Executor& executor_for(const Stage& stage, std::span<const Tensor> inputs);

  // For a procedure that is not plain. Tensors among the results may be inputs, or lie in an
  // arena. In a trace, an eager operation is one step, its bodies included.
  Data run(const Procedure& procedure, Data inputs, Trace* trace = nullptr);
  // From any thread. The run in progress throws Interrupted before it next enters a body.
  void interrupt() { interrupted_ = true; }

  const std::unordered_map<const Stage*, ReadyPlans>& ready() const { return ready_; }

 private:
  Data run_stages(const Procedure& procedure, Data inputs, Trace* trace);
  Data run_planned(const Stage& stage, const Data& inputs, Trace* trace);
  Data run_eager(const Stage& stage, const Operation& operation, Data inputs);
  void count_iteration();

  SharedPlans& plans_;
  std::unordered_map<const Stage*, ReadyPlans> ready_;
  size_t arena_bytes_ = 0;
  // Every engine draws the same numbers, so that a run can be repeated.
  Random random_{0};
  int64_t iterations_ = 0;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace runoff::engine
