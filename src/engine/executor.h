// Runs a plan in an arena. All addresses are worked out beforehand, so a run allocates nothing.
#pragma once

#include "engine/device.h"
#include "engine/plan.h"

namespace runoff::engine {

class Executor {
 public:
  // The arena has at least the plan's arena_bytes. Executors that never run at the same time may
  // share one.
  Executor(std::shared_ptr<const Plan> plan, std::shared_ptr<std::byte> arena, ThreadPool& pool);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const std::shared_ptr<const Plan>& plan() const { return plan_; }

  // The inputs must have the plan's types. If given, `times_s` receives each step's time.
  const std::vector<Tensor>& run(std::span<const Tensor> inputs, std::span<double> times_s = {},
                                 Memory memory = Memory::host);

 private:
  struct Operands {
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;
    Buffers buffers;
  };
  // An operand that is one of the caller's tensors.
  struct Feed {
    const std::byte** operand;
    size_t input;
  };

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<std::byte> arena_;
  std::vector<Operands> operands_;
  std::vector<Feed> feeds_;
  std::vector<Tensor> outputs_;
  // For a device's plan, it takes the place of the three above.
  std::unique_ptr<Replay> replay_;
};

}  // namespace runoff::engine
