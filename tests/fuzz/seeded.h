// Lets a fuzzer start from valid inputs that are built in code, with no corpus on disk.
#pragma once

#include <string>
#include <vector>

#include "base/tensor.h"

namespace runoff {

// Each fuzzer defines these two. `fuzz` may throw Error for bad input, but not for a seed.
std::vector<std::string> fuzz_seeds();
void fuzz(Bytes input);

// Stops the run if a property does not hold.
void require(bool property);
// Reads every element, so that a sanitizer sees a tensor that reaches past its memory.
void read_all(const Tensor& tensor);

}  // namespace runoff
