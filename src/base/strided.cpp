#include "base/strided.h"

#include <cstring>

namespace runoff {
namespace {

template <int64_t size>
void gather(const StridedWalk<1>& walk, const void* source, void* target) {
  walk.each([&](int64_t index, const auto& offsets) {
    std::memcpy(static_cast<std::byte*>(target) + index * size,
                static_cast<const std::byte*>(source) + offsets[0] * size, size);
  });
}

}  // namespace

void gather_strided(const StridedWalk<1>& walk, size_t element_size, const void* source,
                    void* target) {
  switch (element_size) {
    case 1:
      return gather<1>(walk, source, target);
    case 2:
      return gather<2>(walk, source, target);
    case 4:
      return gather<4>(walk, source, target);
    default:
      return gather<8>(walk, source, target);
  }
}

}  // namespace runoff
