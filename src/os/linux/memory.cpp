#include "os/memory.h"

#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <ctime>

#include "base/tensor.h"

namespace runoff::os {
namespace {

constexpr size_t huge_page = size_t{2} << 20U;
// MADV_POPULATE_WRITE, which older headers lack. Older kernels refuse it, and fill pages on demand.
constexpr int populate_advice = 23;

// A virtual machine may have given its free huge pages back to the host. Each then takes ten
// milliseconds or more to fill instead of a tenth of one, while its small pages are still at hand.
std::atomic<bool> huge_pages_are_slow = false;
constexpr std::chrono::milliseconds slow_fill{3};

std::chrono::nanoseconds thread_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

bool is_worth_mapping(size_t bytes) {
  return bytes >= huge_page && bytes <= max_allocation_bytes;
}

std::shared_ptr<std::byte> map_aligned(size_t bytes) {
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
  return {static_cast<std::byte*>(aligned), [start, mapped](std::byte*) { munmap(start, mapped); }};
}

}  // namespace

std::shared_ptr<std::byte> allocate_pages(size_t bytes) {
  // Beyond this, small pages would not be at hand either.
  constexpr size_t modest_bytes = 16 * huge_page;
  if (!is_worth_mapping(bytes) || (huge_pages_are_slow && bytes <= modest_bytes)) {
    return allocate_aligned(bytes);
  }
  std::shared_ptr<std::byte> memory = map_aligned(bytes);
  madvise(memory.get(), bytes / huge_page * huge_page, MADV_HUGEPAGE);
  return memory;
}

std::shared_ptr<std::byte> allocate_resident_pages(size_t bytes) {
  if (!is_worth_mapping(bytes)) {
    return allocate_aligned(bytes);
  }
  std::shared_ptr<std::byte> memory = map_aligned(bytes);
  size_t filled = 0;
  for (; filled + huge_page <= bytes && !huge_pages_are_slow; filled += huge_page) {
    std::byte* page = memory.get() + filled;
    madvise(page, huge_page, MADV_HUGEPAGE);
    const std::chrono::nanoseconds start = thread_time();
    madvise(page, huge_page, populate_advice);
    if (thread_time() - start > slow_fill) {
      huge_pages_are_slow = true;
    }
  }
  madvise(memory.get() + filled, bytes - filled, populate_advice);
  return memory;
}

}  // namespace runoff::os
