// The passes that turn a lowered program into one that is ready to plan.
#pragma once

#include "engine/program.h"

namespace runoff::engine {

// Gives every value its type and every operation its reference kernel, and replaces each operation
// whose inputs are all constants by its result.
void infer_and_fold(Program& program, const std::vector<TensorType>& inputs);

}  // namespace runoff::engine
