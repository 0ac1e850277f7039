// What the engine asks of a device other than the CPU. It links none: a caller brings one.
#pragma once

#include <memory>
#include <span>

#include "base/tensor.h"

namespace runoff::engine {

struct Lesson;
struct Options;
struct Plan;
struct Program;
struct Target;
class ThreadPool;
namespace gradients {
class Classroom;
struct Variable;
}  // namespace gradients

// Where a run's inputs and outputs lie.
enum class Memory { host, device };

// An Executor's part on a device.
class Replay {
 public:
  virtual ~Replay() = default;
  virtual const std::vector<Tensor>& run(std::span<const Tensor> inputs, std::span<double> times_s,
                                         Memory memory) = 0;
};

// Safe to use from any thread. It must outlive its plans and replays.
class Device {
 public:
  virtual ~Device() = default;

  // Takes a bound program through the passes. The plan's arena is the device's.
  virtual Plan plan(Program program, const Target& target) = 0;
  virtual std::shared_ptr<std::byte> allocate(size_t bytes) = 0;
  // The plan must outlive it.
  virtual std::unique_ptr<Replay> replay(const Plan& plan, std::shared_ptr<std::byte> arena,
                                         ThreadPool& pool) = 0;
  virtual std::unique_ptr<gradients::Classroom> classroom(
      const Lesson& lesson, const std::vector<gradients::Variable>& variables,
      const Options& options) = 0;

  // Sentences about what has made it slower so far.
  virtual std::vector<std::string> warnings() const = 0;
};

}  // namespace runoff::engine
