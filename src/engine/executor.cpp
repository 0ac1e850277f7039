#include "engine/executor.h"

#include <chrono>

namespace runoff::engine {

Executor::Executor(std::shared_ptr<const Plan> plan, std::shared_ptr<std::byte> arena,
                   ThreadPool& pool)
    : plan_(std::move(plan)), arena_(std::move(arena)), operands_(plan_->steps.size()) {
  if (plan_->device != nullptr) {
    replay_ = plan_->device->replay(*plan_, arena_, pool);
    return;
  }
  const auto address = [&](const Place& place) -> const std::byte* {
    if (place.kind == Place::Kind::constant) {
      return plan_->constants[place.at].data();
    }
    return place.kind == Place::Kind::arena ? arena_.get() + place.at : nullptr;
  };
  for (size_t index = 0; index < operands_.size(); ++index) {
    const Step& step = plan_->steps[index];
    Operands& operands = operands_[index];
    operands.inputs.resize(step.inputs.size());
    for (size_t slot = 0; slot < step.inputs.size(); ++slot) {
      operands.inputs[slot] = address(step.inputs[slot]);
      if (step.inputs[slot].kind == Place::Kind::input) {
        feeds_.push_back({&operands.inputs[slot], step.inputs[slot].at});
      }
    }
    for (const Place& output : step.outputs) {
      operands.outputs.push_back(arena_.get() + output.at);
    }
    operands.buffers = {.inputs = operands.inputs,
                        .outputs = operands.outputs,
                        .pool = &pool,
                        .shared_memory = arena_.get() + step.shared_scratch.at,
                        .thread_memory = arena_.get() + plan_->thread_scratch_offset,
                        .thread_bytes = plan_->thread_scratch_bytes};
  }
  for (const auto& [type, place] : plan_->outputs) {
    outputs_.push_back(place.kind == Place::Kind::constant
                           ? plan_->constants[place.at].reshaped(type.shape)
                           : Tensor::view(type, address(place), arena_));
  }
}

const std::vector<Tensor>& Executor::run(std::span<const Tensor> inputs, std::span<double> times_s,
                                         Memory memory) {
  if (replay_) {
    return replay_->run(inputs, times_s, memory);
  }
  using Clock = std::chrono::steady_clock;
  for (const Feed& feed : feeds_) {
    *feed.operand = inputs[feed.input].data();
  }
  for (size_t index = 0; index < operands_.size(); ++index) {
    const Step& step = plan_->steps[index];
    const Clock::time_point start = times_s.empty() ? Clock::time_point() : Clock::now();
    blaming(*step.node, [&] { step.routine.kernel(operands_[index].buffers); });
    if (!times_s.empty()) {
      times_s[index] = std::chrono::duration<double>(Clock::now() - start).count();
    }
  }
  return outputs_;
}

}  // namespace runoff::engine
