// The functions of NVIDIA's driver and of its management library that watch any runtime's GPU, so
// that runoff builds with no SDK. Both return 0 for success.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/cuda/driver_api.h"

namespace runoff::cuda {

struct Context;

using engine::cuda::capability_major;
using engine::cuda::capability_minor;
using engine::cuda::driver_library;

struct Driver {
  int (*cuInit)(unsigned flags);
  int (*cuGetErrorString)(int status, const char**);
  int (*cuDriverGetVersion)(int*);
  int (*cuDeviceGet)(int* device, int ordinal);
  int (*cuDeviceGetName)(char*, int size, int device);
  int (*cuDeviceGetPCIBusId)(char*, int size, int device);
  int (*cuDeviceGetAttribute)(int* value, int attribute, int device);
  int (*cuDevicePrimaryCtxRetain)(Context**, int device);
  int (*cuCtxSetCurrent)(Context*);
  int (*cuMemcpyDtoH_v2)(void* to, unsigned long long from, size_t bytes);
};

}  // namespace runoff::cuda

namespace runoff::nvml {

struct Device;
struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

inline constexpr const char* library = os::is_windows ? "nvml.dll" : "libnvidia-ml.so.1";
inline constexpr int processor_clock = 1;
inline constexpr int memory_clock = 2;
inline constexpr int die_sensor = 0;

struct Api {
  int (*nvmlInit_v2)();
  int (*nvmlSystemGetDriverVersion)(char*, unsigned size);
  int (*nvmlDeviceGetHandleByPciBusId_v2)(const char*, Device**);
  int (*nvmlDeviceGetMemoryInfo)(Device*, Memory*);
  int (*nvmlDeviceGetClockInfo)(Device*, int clock, unsigned* mhz);
  int (*nvmlDeviceGetTemperature)(Device*, int sensor, unsigned* celsius);
  int (*nvmlDeviceGetCurrentClocksThrottleReasons)(Device*, unsigned long long*);
};

}  // namespace runoff::nvml
