// One element of a tensor, as people read it.
#pragma once

#include "base/tensor.h"

namespace runoff {

// Integers exactly, and floats to six digits.
std::string element_text(const Tensor& tensor, int64_t index);

}  // namespace runoff
