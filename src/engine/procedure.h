// A program cut into stages, wherever data decides a shape or what runs next. A model that has no
// such place is one stage. Each stage is planned by itself, once the values before it exist.
#pragma once

#include "engine/builder.h"
#include "engine/datum.h"
#include "engine/plan.h"

namespace runoff::engine {

// A place for a value that passes between stages.
using Register = int32_t;
inline constexpr Register no_register = -1;

struct Procedure;

struct Stage {
  std::vector<Register> inputs;
  std::vector<Register> outputs;
  // For each input, whether nothing reads it later.
  std::vector<bool> spends;

  // Either operations that are planned together. For each input, whether its value decides a
  // shape, so that a plan is for that value alone.
  Program program;
  std::vector<bool> pinned;

  // Or one eager operation, with a procedure for each of its bodies.
  std::optional<Operation> eager;
  std::vector<Procedure> bodies;
  Step eager_step;
};

struct Procedure {
  // What the registers hold at the start: constants, and otherwise nothing.
  std::vector<Datum> registers;
  // A body's captures come last, and one that is a constant has no register.
  std::vector<Register> inputs;
  std::vector<Register> outputs;
  std::vector<Stage> stages;
  std::vector<std::shared_ptr<const Node>> made_nodes;
  // Whether it is one plan, with the procedure's own inputs and outputs.
  bool is_plain = false;
};

// Folds the constants, too. `takes_tensors` says that no input is a sequence or optional.
Procedure make_procedure(Program program, const Inference& settings, bool takes_tensors);

}  // namespace runoff::engine
