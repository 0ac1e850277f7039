// The passes that turn a lowered program into one that is ready to plan, in the order they run.
#pragma once

#include "engine/program.h"

namespace runoff::engine {

// Once for a model: replaces each operation whose inputs are all constants by its result.
void fold_constants(Program& program);

// Gives every value its type and every operation its reference kernel, and folds what the types
// have made constant.
void infer_and_fold(Program& program, const std::vector<TensorType>& inputs);

// Drops the operations that no output depends on, and those that only rename a value.
void prune(Program& program);

// Gives a fast kernel to each operation that one accepts.
void choose_fast_kernels(Program& program);

// Moves scales, shifts, residuals and activations into the kernels that produce their operands,
// and lets a matrix product read an image that was flattened for it.
void fuse(Program& program);

// Gives each value the layout that its producer wants, and inserts a copy only where a reader
// needs the other.
void assign_layouts(Program& program);

}  // namespace runoff::engine
