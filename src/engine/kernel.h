// The code of one step in a run, and what it is handed.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

namespace runoff::engine {

class ThreadPool;
namespace cuda {
class Queue;
}

// Working memory that a kernel needs during its own step only.
struct Scratch {
  size_t shared_bytes = 0;
  size_t thread_bytes = 0;
};

struct Buffers {
  std::span<const std::byte* const> inputs;  // Null where omitted.
  std::span<std::byte* const> outputs;
  // Of the rest, a reference kernel has only the shared memory.
  ThreadPool* pool = nullptr;
  std::byte* shared_memory = nullptr;
  std::byte* thread_memory = nullptr;
  size_t thread_bytes = 0;
  // If set, the addresses are a GPU's, and the kernel only puts its work here.
  cuda::Queue* queue = nullptr;

  template <class T>
  const T* input(size_t slot) const {
    return slot < inputs.size() ? reinterpret_cast<const T*>(inputs[slot]) : nullptr;
  }
  // An input that a step of training changes.
  template <class T>
  T* state(size_t slot) const {
    return const_cast<T*>(input<T>(slot));
  }
  template <class T>
  T* output(size_t slot = 0) const {
    return reinterpret_cast<T*>(outputs[slot]);
  }
  template <class T = float>
  T* shared_scratch() const {
    return reinterpret_cast<T*>(shared_memory);
  }
  float* thread_scratch(int thread) const {
    return reinterpret_cast<float*>(thread_memory + thread * thread_bytes);
  }
};

// Holds all that shapes and attributes decide. It neither allocates nor changes its own state, and
// is not called if all its outputs are empty.
using Kernel = std::function<void(const Buffers&)>;

// A kernel, what it needs, and what a profile says about it.
struct Routine {
  Kernel kernel;
  std::string method;
  Scratch scratch;
  // Floating-point operations by the operator's definition, whatever the method spares.
  double flops = 0;
  size_t packed_bytes = 0;
  bool is_on_device = false;
};

}  // namespace runoff::engine
