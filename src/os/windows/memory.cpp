#include "os/memory.h"

#include "base/tensor.h"
#include "os/windows/win32.h"

namespace runoff::os {

// Large pages need the right to lock pages in memory, which no account has by default.
std::shared_ptr<std::byte> allocate_pages(size_t bytes) {
  constexpr size_t least_bytes = size_t{2} << 20U;
  if (bytes < least_bytes || bytes > max_allocation_bytes) {
    return allocate_aligned(bytes);
  }
  void* start = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (start == nullptr) {
    throw SystemError("there is no memory for a buffer of {}",
                      format_bytes(static_cast<double>(bytes)));
  }
  return {static_cast<std::byte*>(start), [](std::byte* all) { VirtualFree(all, 0, MEM_RELEASE); }};
}

std::shared_ptr<std::byte> allocate_resident_pages(size_t bytes) {
  return allocate_pages(bytes);
}

}  // namespace runoff::os
