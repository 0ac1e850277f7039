// Plans by stage and input types: those that all callers share, and those that one keeps ready.
#pragma once

#include <mutex>

#include "engine/engine.h"
#include "engine/executor.h"
#include "engine/procedure.h"

namespace runoff::engine {

// Gives a copy of the stage's program its types. Of the inputs that are not pinned, it reads no
// element.
Program infer_stage(const Stage& stage, std::span<const Tensor> inputs, const Inference& settings);

// Safe to use from any thread.
class SharedPlans {
 public:
  SharedPlans(const Target& target, const Inference& settings, bool reference_only)
      : target_(target), settings_(settings), reference_only_(reference_only) {}

  const Target& target() const { return target_; }
  const Inference& settings() const { return settings_; }
  // Callers that meet new shapes at the same time wait for each other, and make one plan.
  std::shared_ptr<const Plan> plan_for(const Stage& stage, std::span<const Tensor> inputs);

 private:
  Target target_;
  Inference settings_;
  bool reference_only_;
  std::mutex mutex_;
  // A plan lives as long as one of the callers keeps it.
  std::unordered_map<const Stage*, std::vector<std::weak_ptr<const Plan>>> plans_;
};

// One caller's executors for one stage. All share an arena, which fits the largest plan.
class ReadyPlans {
 public:
  // Null if there is none for these inputs.
  Executor* find(std::span<const Tensor> inputs);
  // Changes nothing if it throws.
  Executor& add(std::shared_ptr<const Plan> plan, ThreadPool& pool);

  size_t count() const { return executors_.size(); }
  size_t arena_bytes() const { return arena_bytes_; }

 private:
  // The most recently used comes first.
  std::vector<std::unique_ptr<Executor>> executors_;
  std::shared_ptr<std::byte> arena_;
  size_t arena_bytes_ = 0;
};

}  // namespace runoff::engine
