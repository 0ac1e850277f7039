// A model's operations as training runs them: on weights that change, with dropout, and with the
// statistics of the batch.
#pragma once

#include "engine/gradients/operators.h"

namespace runoff::engine::gradients {

// Binds the operations of a lowered program. Without a clock they behave as in inference. Throws
// UnsupportedError if data decides a shape or a branch.
void add_forward(Program& program, Builder& builder, std::vector<Operation> operations,
                 ValueId clock);

}  // namespace runoff::engine::gradients
