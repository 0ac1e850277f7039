// A plan's steps at their addresses on the device, recorded once and replayed.
#pragma once

#include "engine/cuda/gpu.h"

namespace runoff::engine::cuda {

// For inference, where each input lies in the arena, behind what the planner has placed. The last
// entry is the end of them all.
std::vector<size_t> input_offsets(const Plan& plan);

// All that it is given must outlive it. It runs within the context's Scope, and does not wait.
class Script {
 public:
  // A plan that never leaves the device also gets a graph of `runs_per_graph` runs.
  Script(Gpu& gpu, Queue& queue, const Plan& plan, std::byte* arena, std::vector<std::byte*> inputs,
         ThreadPool& pool, int64_t runs_per_graph = 1);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  void run(int64_t times = 1);
  // One run without a graph, with the device's own time for each step.
  void time_steps(std::span<double> times_s);
  std::byte* output(size_t index) const { return outputs_[index]; }

 private:
  struct Operands {
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;
    Buffers buffers;
  };
  // Neighbouring steps on the device, or one on the host.
  struct Stretch {
    size_t first;
    size_t last;
    Recording recording;
  };

  std::byte* address(const Place& place, bool is_read_on_device);
  void launch(size_t first, size_t last);
  void record(int64_t runs_per_graph);

  Gpu& gpu_;
  Queue& queue_;
  const Plan& plan_;
  std::byte* arena_;
  std::vector<std::byte*> inputs_;
  std::vector<std::shared_ptr<std::byte>> constants_;
  std::vector<Operands> operands_;
  std::vector<std::byte*> outputs_;
  std::vector<Stretch> stretches_;
  Recording many_runs_;
  int64_t runs_per_graph_;
};

}  // namespace runoff::engine::cuda
