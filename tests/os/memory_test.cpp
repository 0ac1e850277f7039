#include "os/memory.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/tensor.h"

namespace runoff::os {
namespace {

TEST(Pages, AreAlignedAndHoldAllTheirBytes) {
  constexpr size_t huge_page = size_t{2} << 20U;
  for (const auto allocate : {allocate_pages, allocate_resident_pages}) {
    for (const size_t bytes : {size_t{100}, huge_page, 2 * huge_page + 100}) {
      const std::shared_ptr<std::byte> memory = allocate(bytes);
      EXPECT_EQ(reinterpret_cast<uintptr_t>(memory.get()) % tensor_alignment, 0U);
      std::fill_n(memory.get(), bytes, std::byte{7});
      EXPECT_EQ(memory.get()[bytes - 1], std::byte{7});
    }
  }
}

}  // namespace
}  // namespace runoff::os
