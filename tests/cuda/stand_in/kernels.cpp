// The engine's kernels, compiled for the host, and the memory that they work on.
#include <algorithm>
#include <cstring>
#include <memory>

#include "cuda/stand_in/machine.h"
#include "engine/cuda/kernels/all.h"

namespace runoff::engine::cuda {
namespace {

// An address is this mark, an allocation's number and an offset. No processor maps the mark.
constexpr uintptr_t device_mark = uintptr_t{0x00DE} << 48U;
constexpr unsigned offset_bits = 32;
constexpr size_t most_allocations = size_t{1} << 16U;
constexpr unsigned char nan_byte = 0xFF;

std::vector<std::vector<unsigned char>> allocations(most_allocations);
size_t last_allocation = 0;
size_t used_bytes = 0;

template <class Kernel>
Work bind_kernel(const void* given, uint32_t blocks) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= 4096);
  static_assert(sizeof(typename Kernel::Shared) <= size_t{48} << 10U);
  return [kernel = *static_cast<const Kernel*>(given), blocks] {
    const bool is_reversed = ++stand_in::knob("KERNELS") % 2 == 0;
    for (uint32_t turn = 0; turn < blocks; ++turn) {
      typename Kernel::Shared shared;
      std::memset(static_cast<void*>(&shared), nan_byte, sizeof shared);
      kernel.run({is_reversed ? blocks - 1 - turn : turn, is_reversed != (turn % 2 == 1)}, shared);
    }
  };
}

}  // namespace

void* emulated_memory(uintptr_t address, size_t bytes, size_t alignment) {
  const size_t number = (address - device_mark) >> offset_bits;
  const size_t offset = static_cast<uint32_t>(address);
  if (number >= most_allocations || offset + bytes > allocations[number].size() ||
      offset % alignment != 0) {
    stand_in::fail("the device reached for memory that is not its own, or is not aligned");
  }
  return allocations[number].data() + offset;
}

size_t stand_in::free_bytes() {
  const auto total = static_cast<size_t>(knob("MEMORY", int64_t{4} << 30U));
  return total - std::min(total, used_bytes);
}

Address stand_in::allocate(size_t bytes) {
  if (bytes > free_bytes()) {
    return 0;
  }
  do {
    last_allocation = (last_allocation + 1) % most_allocations;
  } while (!allocations[last_allocation].empty());
  allocations[last_allocation].assign(bytes, nan_byte);
  knob("USED_BYTES") = static_cast<int64_t>(used_bytes += bytes);
  return device_mark + (last_allocation << offset_bits);
}

void stand_in::release(Address address) {
  emulated_memory(address, 1, size_t{1} << offset_bits);
  std::vector<unsigned char> memory =
      std::move(allocations[(address - device_mark) >> offset_bits]);
  knob("USED_BYTES") = static_cast<int64_t>(used_bytes -= memory.size());
}

handle::Function* stand_in::find_kernel(std::string_view name) {
#define RUNOFF_ENTRY(Name) {#Name, bind_kernel<Name>},
  static std::vector<handle::Function> all{RUNOFF_KERNELS(RUNOFF_ENTRY)};
#undef RUNOFF_ENTRY
  const auto found = std::ranges::find(all, name, &handle::Function::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace runoff::engine::cuda
