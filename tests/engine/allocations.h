// Counts the allocations of the calling thread. Other threads may allocate as they start.
#pragma once

#include <cstdint>

namespace runoff::engine {

int64_t allocations_so_far();

}  // namespace runoff::engine
