// Training on the CPU: the passes, and the two plans.
#include "engine/gradients/classroom.h"

#include "engine/cpu/training/kernels.h"
#include "engine/executor.h"
#include "engine/passes/passes.h"
#include "engine/thread_pool.h"
#include "engine/weight_cache.h"
#include "os/memory.h"

namespace runoff::engine::gradients {
namespace {

class CpuClassroom : public Classroom {
 public:
  CpuClassroom(const Lesson& lesson, const std::vector<Variable>& variables, const Options& options)
      : pool_(options.threads),
        target_{cpu::choose_simd(options.instruction_set), pool_, weights_},
        reference_only_(options.reference_only) {
    for (const Variable& variable : variables) {
      inputs_.push_back(variable.tensor);
    }
    const auto step = plan_of(step_program(lesson, variables));
    const auto scoring = plan_of(scoring_program(lesson, variables));
    const auto arena = os::allocate_pages(std::max(step->arena_bytes, scoring->arena_bytes));
    step_.emplace(step, arena, pool_);
    scoring_.emplace(scoring, arena, pool_);
  }

  void run(int64_t steps) override {
    for (int64_t step = 0; step < steps; ++step) {
      step_->run(inputs_);
    }
  }

  Tensor score() override { return scoring_->run(inputs_)[0]; }

  std::vector<StepProfile> profile() override {
    const std::vector<Step>& steps = step_->plan()->steps;
    std::vector<double> times_s(steps.size());
    step_->run(inputs_, times_s);
    std::vector<StepProfile> profiles;
    profiles.reserve(steps.size());
    for (const Step& step : steps) {
      profiles.push_back(profile_of(step, times_s[profiles.size()]));
    }
    return profiles;
  }

 private:
  std::shared_ptr<const Plan> plan_of(Program program) const {
    if (!reference_only_) {
      fuse_attention(program);
      batch_products(program);
      choose_fast_kernels(program);
      cpu::choose_training_kernels(program);
      fuse(program);
      cpu::fuse_training_kernels(program);
    }
    cpu::keep_layouts_of_updates(program);
    assign_layouts(program);
    hasten_updates(program);
    overwrite_operands(program);
    mark_rectified(program);
    return std::make_shared<Plan>(make_plan(program, target_));
  }

  ThreadPool pool_;
  WeightCache weights_;
  Target target_;
  bool reference_only_;
  std::vector<Tensor> inputs_;
  std::optional<Executor> step_;
  std::optional<Executor> scoring_;
};

}  // namespace

std::unique_ptr<Classroom> cpu_classroom(const Lesson& lesson,
                                         const std::vector<Variable>& variables,
                                         const Options& options) {
  return std::make_unique<CpuClassroom>(lesson, variables, options);
}

}  // namespace runoff::engine::gradients
