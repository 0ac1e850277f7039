// A convolution in narrow groups together with the dense ones before and after it, as in an
// inverted residual. They run band by band, so the wide images between them never leave the cache.
#pragma once

#include "engine/fast_kernel.h"

namespace runoff::engine::cpu {

// A pass that replaces such neighbours by one operation wherever that is expected to be faster.
void chain_convolutions(Program& program, const Target& target);

}  // namespace runoff::engine::cpu
