// The native engine: loads an ONNX model and runs it, on the CPU or on a device.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/datum.h"
#include "engine/device.h"
#include "graph/graph.h"

namespace runoff::engine {

struct Options {
  int threads = 1;
  // One of instruction_sets(). Empty chooses the best.
  std::string instruction_set;
  // "chain", "direct", or "winograd" and a tile size of 2, 4, 5 or 6, wherever it suits.
  // The cost model chooses for the others.
  std::string convolution;
  // Runs each operator on its plain reference kernel. For finding faults: it is very slow.
  bool reference_only = false;
  Limits limits;
  // Null for the CPU.
  std::shared_ptr<Device> device;
};

// From the opt.KEY settings of a runtime spec. Throws InputError.
Options parse_options(int threads, const std::map<std::string, std::string>& settings);

// How many sets of input shapes each stage keeps a plan for. The least recently used goes first.
inline constexpr size_t max_plans = 8;

struct StepProfile {
  std::string node;
  std::string method;
  TensorType output;
  // By the operator's definition, whatever the method spares.
  double flops = 0;
  // Of its inputs, outputs and packed weights.
  size_t bytes = 0;
  double time_s = 0;
};

struct Step;
StepProfile profile_of(const Step& step, double time_s);

// What a step does, in the model's terms.
struct StepOrigin {
  std::string op_type;
  // An output of each node that it starts or ends with. Those between them are fused in as well.
  // Empty for a step that the engine inserted.
  std::vector<std::string> outputs;
  // The name of the node that it computes or serves.
  std::string name;
  bool is_on_device = false;
};

struct MemoryUse {
  size_t plans = 0;
  size_t packed_bytes = 0;  // Of all the engines that share the model.
  size_t arena_bytes = 0;
};

// Those that this build has and this CPU runs, best first.
std::vector<std::string> instruction_sets();

// The operators of a model that the engine lacks, sorted. Reads no weight.
std::vector<std::string> missing_operators(const Model& model);

struct Support {
  // Why the engine cannot run the model. Empty if nothing was found.
  std::string refusal;
  // Whether every operation was checked. One whose shapes depend on data is checked in a run.
  bool is_complete = false;
};

// Checks a model as planning would, with a guess for each size that it leaves open.
Support examine_support(const Model& model);

// For one caller at a time. Each further caller takes its own from share().
class Engine {
 public:
  // Throws UnsupportedError, naming all the operators that it lacks.
  Engine(Model model, const Options& options);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // An engine for another caller. It has the same model, packed weights, plans and threads, and an
  // arena and outputs of its own, so both may run at once and either may outlive the other. A step
  // that finds the threads taken runs on its caller's alone, with the same result. This function
  // is safe to call from any thread at any time.
  std::unique_ptr<Engine> share() const;

  // Plans for these input types now, so that the first run need not. Throws UnsupportedError for
  // what the engine cannot do, and InputError for an invalid model. Where data decides a shape or
  // a branch, only what comes before is planned.
  void prepare(const std::vector<TensorType>& inputs);

  // Inputs and outputs are in the graph's order. The outputs are valid until the next run or
  // prepare starts, so clone one to feed it back. With shapes that it has planned for, a model
  // of one stage allocates nothing and takes no lock, unless a Winograd step meets a value that is
  // not finite. An output that is not a tensor is left undefined.
  const std::vector<Tensor>& run(std::span<const Tensor> inputs);
  // The same, with the inputs and outputs in the device's memory. Throws InputError without a
  // device, and UnsupportedError for a model whose shapes or branches depend on values.
  const std::vector<Tensor>& run_on_device(std::span<const Tensor> inputs);
  // The same with sequences and optional values. Tensors among the results are the caller's own.
  std::vector<Datum> evaluate(std::vector<Datum> inputs);
  // From any thread. A run in progress throws Interrupted at its next iteration of a loop.
  void interrupt();
  // One run, step by step.
  std::vector<StepProfile> profile(std::span<const Tensor> inputs);
  // One for each step of a run on these inputs. Only a model of several stages is run for it.
  std::vector<StepOrigin> origins(std::span<const Tensor> inputs);
  // One run that does nothing more than note the time of each of those steps.
  void time_steps(std::span<const Tensor> inputs, std::span<double> times_s);

  MemoryUse memory_use() const;
  std::string instruction_set() const;

 private:
  struct Loaded;
  struct State;

  explicit Engine(std::shared_ptr<Loaded> loaded);

  std::unique_ptr<State> state_;
};

}  // namespace runoff::engine
