#include "engine/allocations.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {
thread_local int64_t allocations = 0;
}

// A sanitizer has its own operator new, and a hook.
#ifdef RUNOFF_SANITIZED
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, size_t /*bytes*/) {
  ++allocations;
}
#else
void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) {
    return memory;
  }
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}
#endif

int64_t runoff::engine::allocations_so_far() {
  return allocations;
}
