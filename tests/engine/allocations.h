// Counts the allocations of the whole test program.
#pragma once

#include <cstdint>

namespace runoff::engine {

int64_t allocations_so_far();

}  // namespace runoff::engine
