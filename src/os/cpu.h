// What the processor can execute.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace runoff::os {

// The features that bear on inference speed and that the operating system has enabled.
std::vector<std::string> cpu_features();

// What a kernel's blocking depends on. It is the same in every process on one machine.
struct Core {
  // The cache for data.
  int64_t l1_bytes = int64_t{32} << 10U;
  // Whether a 512-bit operation takes two turns of a 256-bit unit, as on Zen 4.
  bool halves_wide_vectors = false;
};
const Core& core();

// What the two above need from the system. The first is 0 or less if it is unknown, and the second
// is ARM's, which only Linux has.
int64_t data_cache_bytes();
uint64_t hardware_capabilities();

// Whether this thread treats denormal floats as zero.
bool flushes_denormals();

// Tells the core that this is a spin loop.
inline void spin_pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace runoff::os
