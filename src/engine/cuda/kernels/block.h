// What lets one source be a kernel on a GPU, and a plain function in the tests' stand-in for it.
//
// A kernel is a struct of its arguments, whose run() is a series of phases. All of a block's
// threads take each phase, and a barrier ends it. The stand-in makes a loop over the threads of it.
// This folder is C++17, for the nvcc of older Jetsons.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/gradients/formulas.h"

#ifdef __CUDACC__
#define RUNOFF_DEVICE __device__ __forceinline__
#define RUNOFF_IN_REGISTERS _Pragma("unroll")
#define RUNOFF_AS_LOOP _Pragma("unroll 1")
#else
#define RUNOFF_DEVICE inline
#define RUNOFF_IN_REGISTERS
#define RUNOFF_AS_LOOP
#endif

namespace runoff::engine::cuda {

inline constexpr uint32_t block_threads = 256;

// The stand-in's: where it keeps that part of the device's memory, which must be allocated.
void* emulated_memory(uintptr_t address, size_t bytes, size_t alignment);

// An array in the device's memory.
template <class T>
struct Global {
  T* data = nullptr;

  RUNOFF_DEVICE bool is_given() const { return data != nullptr; }
  RUNOFF_DEVICE T* span(size_t first, [[maybe_unused]] size_t count) const {
#ifdef __CUDACC__
    return data + first;
#else
    return static_cast<T*>(emulated_memory(reinterpret_cast<uintptr_t>(data) + first * sizeof(T),
                                           count * sizeof(T), alignof(T)));
#endif
  }
  RUNOFF_DEVICE T& operator[](size_t index) const {
    return *span(index, 1);
  }
  template <class Other>
  RUNOFF_DEVICE Global<Other> as() const {
    return {reinterpret_cast<Other*>(data)};
  }
};

// What a thread keeps from one phase to the next.
template <class T>
struct Local {
#ifdef __CUDACC__
  T value;
  RUNOFF_DEVICE T& operator[](uint32_t /*thread*/) {
    return value;
  }
#else
  T values[block_threads];
  T& operator[](uint32_t thread) {
    return values[thread];
  }
#endif
};

struct Block {
  uint32_t index;
  // The stand-in takes the threads in both orders, so that a race within a phase shows.
  bool is_reversed;

  template <class Phase>
  RUNOFF_DEVICE void each(Phase phase) const {
#ifdef __CUDACC__
    phase(threadIdx.x);
    __syncthreads();
#else
    for (uint32_t turn = 0; turn < block_threads; ++turn) {
      phase(is_reversed ? block_threads - 1 - turn : turn);
    }
#endif
  }

  // For a grid with a thread for each of `count` elements.
  template <class Work>
  RUNOFF_DEVICE void each_element(uint32_t count, Work work) const {
    each([&](uint32_t thread) {
      if (const uint32_t element = index * block_threads + thread; element < count) {
        work(element);
      }
    });
  }
};

// For a kernel without shared memory.
struct Unshared {
  struct Shared {};
};

RUNOFF_DEVICE uint32_t least(uint32_t one, uint32_t other) {
  return one < other ? one : other;
}

}  // namespace runoff::engine::cuda
