// All that is decided for one set of input types. A plan never changes, and holds no memory that a
// run writes to, so any number of executors may share it.
#pragma once

#include "engine/fast_kernel.h"

namespace runoff::engine {

// Where an operand is during a run.
struct Place {
  enum class Kind { nowhere, arena, input, constant };

  Kind kind = Kind::nowhere;
  // An offset in the arena, or a position among the plan's inputs or constants.
  size_t at = 0;
  // Only while planning: the bytes from the start of a block to a value that is nested in it.
  size_t inset = 0;
};

struct Step {
  const Node* node = nullptr;
  Routine routine;
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  Place shared_scratch;
  // For profiles.
  TensorType output_type;
  size_t operand_bytes = 0;
  std::string_view op_type;
  // The nodes that it starts or ends with. None if the engine inserted it.
  std::vector<const Node*> ends;
};

struct Plan {
  struct Output {
    TensorType type;
    Place place;
  };

  // An input whose value decides a shape.
  struct Pin {
    size_t input;
    Tensor value;
  };

  bool suits(std::span<const Tensor> given) const;

  std::vector<TensorType> inputs;
  std::vector<Pin> pins;
  std::vector<Tensor> constants;
  std::vector<Step> steps;
  // Those of the steps that the model does not own.
  std::vector<std::shared_ptr<const Node>> made_nodes;
  std::vector<Output> outputs;  // On the CPU, never in the place of an input.
  size_t arena_bytes = 0;
  // Each thread has the same scratch in every step, at the arena's end. Lines that it wrote before
  // need not be taken from another core's cache.
  size_t thread_scratch_offset = 0;
  size_t thread_scratch_bytes = 0;
  // Null for the CPU.
  Device* device = nullptr;
};

// For a program that has been through the passes.
Plan make_plan(const Program& program, const Target& target);

}  // namespace runoff::engine
