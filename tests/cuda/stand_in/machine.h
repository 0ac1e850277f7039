// The state of a made-up GPU. It differs from a real one in speed, and in being stricter:
//
// - Work waits in its stream until somebody waits for it, so a missing wait reads stale memory.
// - The device's addresses are ones that no host can read, and a kernel's every access is checked.
// - New memory, shared memory too, holds NaN.
// - A launch and a capture copy the arguments, and a capture fails at any wait or allocation.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "engine/cuda/driver_api.h"

#ifdef _WIN32
#define STAND_IN_API extern "C" __declspec(dllexport) int
#else
#define STAND_IN_API extern "C" __attribute__((visibility("default"))) int
#endif

namespace runoff::engine::cuda {

using Work = std::function<void()>;

struct handle::Stream {
  std::deque<Work> waiting;
  bool is_capturing = false;
  bool has_failed = false;
  std::vector<Work> captured;
  double clock_ms = 0;
};

struct handle::Function {
  const char* name;
  // Copies the arguments.
  Work (*bind)(const void* arguments, uint32_t blocks);
};

namespace stand_in {

// A setting or a counter. It starts as the variable STAND_IN_NAME has it, or else as `usual`.
int64_t& knob(const std::string& name, int64_t usual = 0);
// Every function holds it.
std::unique_lock<std::recursive_mutex> enter();
[[noreturn]] void fail(const char* what);

// 0 if there is no room.
Address allocate(size_t bytes);
void release(Address address);
size_t free_bytes();
template <class T>
T* reach(const void* on_device, size_t count);

// Null if there is no such kernel.
handle::Function* find_kernel(std::string_view name);
int enqueue(handle::Stream* stream, double time_ms, Work work);

}  // namespace stand_in

void* emulated_memory(uintptr_t address, size_t bytes, size_t alignment);

template <class T>
T* stand_in::reach(const void* on_device, size_t count) {
  return static_cast<T*>(
      emulated_memory(reinterpret_cast<uintptr_t>(on_device), count * sizeof(T), alignof(T)));
}

}  // namespace runoff::engine::cuda
