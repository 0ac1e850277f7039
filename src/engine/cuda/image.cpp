#include "engine/cuda/image.h"

#ifdef RUNOFF_KERNEL_FILE
#ifdef _WIN32
#define RUNOFF_CONSTANTS ".section .rdata,\"dr\"\n"
#else
#define RUNOFF_CONSTANTS ".section .rodata\n"
#endif
asm(RUNOFF_CONSTANTS ".balign 64\nrunoff_kernel_code:\n.incbin \"" RUNOFF_KERNEL_FILE "\"\n.text");
extern "C" __attribute__((visibility("hidden"))) const char runoff_kernel_code[];
#endif

namespace runoff::engine::cuda {

KernelImage kernel_image() {
#ifdef RUNOFF_KERNEL_FILE
  return {runoff_kernel_code, RUNOFF_CUDA_RELEASE, RUNOFF_OLDEST_GPU};
#else
  return {};
#endif
}

}  // namespace runoff::engine::cuda
