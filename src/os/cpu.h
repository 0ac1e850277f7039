// What the processor can execute.
#pragma once

#include <string>
#include <vector>

namespace runoff::os {

// The features that bear on inference speed and that the operating system has enabled.
std::vector<std::string> cpu_features();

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
