#include "os/memory.h"

#include <sys/mman.h>

#include "base/tensor.h"

namespace runoff::os {

std::shared_ptr<std::byte> allocate_pages(size_t bytes) {
  constexpr size_t huge_page = size_t{2} << 20U;
  if (bytes < huge_page || bytes > max_allocation_bytes) {
    return allocate_aligned(bytes);
  }
  // The spare page makes room to align. What is never touched costs nothing.
  const size_t mapped = bytes + huge_page;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    throw SystemError("there is no memory for a buffer of {}",
                      format_bytes(static_cast<double>(bytes)));
  }
  void* aligned = start;
  size_t room = mapped;
  std::align(huge_page, bytes, aligned, room);
  madvise(aligned, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(aligned), [start, mapped](std::byte*) { munmap(start, mapped); }};
}

}  // namespace runoff::os
