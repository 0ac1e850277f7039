#include "engine/plan_cache.h"

#include <algorithm>

#include "engine/passes/passes.h"
#include "os/memory.h"

namespace runoff::engine {

Program infer_stage(const Stage& stage, std::span<const Tensor> inputs, const Inference& settings) {
  Program program = stage.program;
  std::vector<TensorType> types;
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    types.push_back(inputs[slot].type());
    if (stage.pinned[slot]) {
      program.values[program.inputs[slot]] = Value::of(inputs[slot].clone());
    }
  }
  infer_and_fold(program, types, settings);
  return program;
}

std::shared_ptr<const Plan> SharedPlans::plan_for(const Stage& stage,
                                                  std::span<const Tensor> inputs) {
  const std::scoped_lock lock(mutex_);
  auto& known = plans_[&stage];
  std::erase_if(known, [](const auto& plan) { return plan.expired(); });
  for (const auto& entry : known) {
    if (auto plan = entry.lock(); plan && plan->suits(inputs)) {
      return plan;
    }
  }
  Program program = infer_stage(stage, inputs, settings_);
  prune(program);
  if (!reference_only_ && target_.device == nullptr) {
    optimize(program, target_);
  }
  const auto plan = std::make_shared<Plan>(target_.device == nullptr
                                               ? make_plan(program, target_)
                                               : target_.device->plan(std::move(program), target_));
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (stage.pinned[slot]) {
      plan->pins.push_back({slot, inputs[slot].clone()});
    }
  }
  known.push_back(plan);
  return plan;
}

Executor* ReadyPlans::find(std::span<const Tensor> inputs) {
  const auto found = std::ranges::find_if(
      executors_, [&](const auto& executor) { return executor->plan()->suits(inputs); });
  if (found == executors_.end()) {
    return nullptr;
  }
  std::rotate(executors_.begin(), found, found + 1);
  return executors_.front().get();
}

Executor& ReadyPlans::add(std::shared_ptr<const Plan> plan, ThreadPool& pool) {
  // A device's executors are dear to make, so they stay as long as the arena is large enough.
  Device* const device = plan->device;
  if (device != nullptr && arena_ && plan->arena_bytes <= arena_bytes_) {
    executors_.insert(executors_.begin(),
                      std::make_unique<Executor>(std::move(plan), arena_, pool));
    executors_.resize(std::min(executors_.size(), max_plans));
    return *executors_.front();
  }
  std::vector plans{std::move(plan)};
  size_t bytes = plans[0]->arena_bytes;
  for (size_t index = 0; index < std::min(executors_.size(), max_plans - 1); ++index) {
    plans.push_back(executors_[index]->plan());
    bytes = std::max(bytes, plans.back()->arena_bytes);
  }
  auto memory = arena_ && bytes == arena_bytes_ ? arena_
                : device != nullptr             ? device->allocate(bytes)
                                                : os::allocate_pages(bytes);
  std::vector<std::unique_ptr<Executor>> rebuilt;
  rebuilt.reserve(plans.size());
  for (const auto& kept : plans) {
    rebuilt.push_back(std::make_unique<Executor>(kept, memory, pool));
  }
  executors_ = std::move(rebuilt);
  arena_ = std::move(memory);
  arena_bytes_ = bytes;
  return *executors_.front();
}

}  // namespace runoff::engine
