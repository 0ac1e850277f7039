// The module that the program carries.
#include "engine/cuda/kernels/all.h"

// The arguments are read where they lie, and no thread makes a copy.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1107
#define RUNOFF_IN_PLACE __grid_constant__
#else
#define RUNOFF_IN_PLACE
#endif

namespace kernels = runoff::engine::cuda;

#define RUNOFF_DEFINE(Name)                                            \
  extern "C" __global__ void __launch_bounds__(kernels::block_threads) \
      Name(const RUNOFF_IN_PLACE kernels::Name arguments) {            \
    __shared__ kernels::Name::Shared shared;                           \
    arguments.run({blockIdx.x, false}, shared);                        \
  }
RUNOFF_KERNELS(RUNOFF_DEFINE)
