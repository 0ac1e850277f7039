// Synthetic inputs that a model can digest.
#pragma once

#include "base/random.h"
#include "graph/dataflow.h"

namespace runoff {

// `example`, if there is one, is a valid value of this input: floats then stay in its range, and
// integers of unknown meaning repeat it.
Tensor generate_input(const std::string& name, const TensorType& type, const InputUse& use,
                      const Tensor* example, Random& random);

}  // namespace runoff
