// What the passes that replace one operator by another share.
#pragma once

#include "engine/operator.h"

namespace runoff::engine {

// Makes the operation one of this operator, with a node of its own that keeps the name. Its
// inputs must already suit the operator, and its output's type must stay the same.
void redefine(Program& program, Operation& operation, std::string_view op_type,
              Attributes attributes = {});

}  // namespace runoff::engine
