// The functions of NVIDIA's driver that the engine calls, so that it needs no SDK. They return 0
// for success, and all are in CUDA 11.4.
#pragma once

#include <cstddef>

#include "os/environment.h"

namespace runoff::engine::cuda {

namespace handle {
struct Context;
struct Module;
struct Function;
struct Stream;
struct Event;
struct Graph;
struct ReadyGraph;
}  // namespace handle

using Address = unsigned long long;

inline constexpr const char* driver_library = os::is_windows ? "nvcuda.dll" : "libcuda.so.1";

inline constexpr int out_of_memory = 2;
inline constexpr int no_code_for_gpu = 209;
inline constexpr int multiprocessor_count = 16;
inline constexpr int capability_major = 75;
inline constexpr int capability_minor = 76;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr int capture_in_this_thread = 1;

// X(name, parameters)
#define RUNOFF_DRIVER_FUNCTIONS(X)                                                           \
  X(cuInit, (unsigned))                                                                      \
  X(cuGetErrorString, (int, const char**))                                                   \
  X(cuDriverGetVersion, (int*))                                                              \
  X(cuDeviceGet, (int*, int))                                                                \
  X(cuDeviceGetAttribute, (int*, int, int))                                                  \
  X(cuDevicePrimaryCtxRetain, (handle::Context**, int))                                      \
  X(cuCtxPushCurrent_v2, (handle::Context*))                                                 \
  X(cuCtxPopCurrent_v2, (handle::Context**))                                                 \
  X(cuModuleLoadData, (handle::Module**, const void*))                                       \
  X(cuModuleUnload, (handle::Module*))                                                       \
  X(cuModuleGetFunction, (handle::Function**, handle::Module*, const char*))                 \
  X(cuMemGetInfo_v2, (size_t*, size_t*))                                                     \
  X(cuMemAlloc_v2, (Address*, size_t))                                                       \
  X(cuMemFree_v2, (Address))                                                                 \
  X(cuMemAllocHost_v2, (void**, size_t))                                                     \
  X(cuMemFreeHost, (void*))                                                                  \
  X(cuMemcpyHtoDAsync_v2, (Address, const void*, size_t, handle::Stream*))                   \
  X(cuMemcpyDtoHAsync_v2, (void*, Address, size_t, handle::Stream*))                         \
  X(cuMemcpyDtoDAsync_v2, (Address, Address, size_t, handle::Stream*))                       \
  X(cuStreamCreate, (handle::Stream**, unsigned))                                            \
  X(cuStreamDestroy_v2, (handle::Stream*))                                                   \
  X(cuStreamSynchronize, (handle::Stream*))                                                  \
  X(cuStreamBeginCapture_v2, (handle::Stream*, int))                                         \
  X(cuStreamEndCapture, (handle::Stream*, handle::Graph**))                                  \
  X(cuGraphInstantiateWithFlags, (handle::ReadyGraph**, handle::Graph*, unsigned long long)) \
  X(cuGraphLaunch, (handle::ReadyGraph*, handle::Stream*))                                   \
  X(cuGraphDestroy, (handle::Graph*))                                                        \
  X(cuGraphExecDestroy, (handle::ReadyGraph*))                                               \
  X(cuEventCreate, (handle::Event**, unsigned))                                              \
  X(cuEventDestroy_v2, (handle::Event*))                                                     \
  X(cuEventRecord, (handle::Event*, handle::Stream*))                                        \
  X(cuEventSynchronize, (handle::Event*))                                                    \
  X(cuEventElapsedTime, (float*, handle::Event*, handle::Event*))                            \
  X(cuLaunchKernel, (handle::Function*, unsigned, unsigned, unsigned, unsigned, unsigned,    \
                     unsigned, unsigned, handle::Stream*, void**, void**))

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): they are parts of a declaration.
#define RUNOFF_DECLARE(name, parameters) int(*name) parameters;
  RUNOFF_DRIVER_FUNCTIONS(RUNOFF_DECLARE)
#undef RUNOFF_DECLARE
};

}  // namespace runoff::engine::cuda
