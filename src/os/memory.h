// Large blocks of memory that live long and are read again and again.
#pragma once

#include <cstddef>
#include <memory>

namespace runoff::os {

// Like allocate_aligned, but on huge pages where the system grants them: these are quicker to fill
// and spare the TLB. Only whole huge pages are asked for, so no memory is wasted.
std::shared_ptr<std::byte> allocate_pages(size_t bytes);

// For a block that is about to be written in full. Once a huge page has proved slow to get, both
// functions make do with small ones.
std::shared_ptr<std::byte> allocate_resident_pages(size_t bytes);

}  // namespace runoff::os
