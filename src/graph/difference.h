// What sets some nodes of one model file apart from their counterparts in another.
#pragma once

#include "graph/wiring.h"

namespace runoff {

// One clause for each operator, attribute, weight and connection of `nodes` that `original` has
// otherwise. A node's counterpart is the one that makes the same tensor, or else has its name.
std::vector<std::string> describe_differences(const Wiring& changed,
                                              const std::vector<size_t>& nodes,
                                              const Wiring& original);

}  // namespace runoff
