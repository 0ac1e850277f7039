// What a pool of threads needs beyond the standard library.
#pragma once

#include <atomic>
#include <cstdint>

namespace runoff::os {

// As std::atomic's own, which MinGW builds on a lock that can miss a wake-up.
void wait_while_equal(const std::atomic<uint32_t>& value, uint32_t old);
void wake_all(std::atomic<uint32_t>& value);

// Called by the thread with that number in a pool. Windows 10 keeps a process within one group of
// up to 64 processors, unless its threads ask for another.
void spread_thread(int number);

// For this process from now on. Otherwise Windows ends a timed wait only on a tick of 16 ms.
void sharpen_timed_waits();

}  // namespace runoff::os
