// The native engine: loads an ONNX model and runs it on the CPU.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace runoff::engine {

struct Options {
  int threads = 1;
  // One of instruction_sets(). Empty chooses the best.
  std::string instruction_set;
};

// Those that this build has and this CPU runs, best first.
std::vector<std::string> instruction_sets();

// The operators of a model that the engine lacks, sorted. Reads no weight.
std::vector<std::string> missing_operators(const Model& model);

class Engine {
 public:
  // Throws UnsupportedError, naming all the operators that it lacks.
  Engine(Model model, const Options& options);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Plans for these input types now, so that the first run need not. Throws UnsupportedError for
  // what the engine cannot do, and InputError for an invalid model.
  void prepare(const std::vector<TensorType>& inputs);

  // Inputs and outputs are in the graph's order. The outputs are valid until the next run. With
  // shapes that it has planned for, a run allocates nothing.
  const std::vector<Tensor>& run(std::span<const Tensor> inputs);

  std::string instruction_set() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace runoff::engine
