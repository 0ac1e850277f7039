#include "os/threads.h"

namespace runoff::os {

void wait_while_equal(const std::atomic<uint32_t>& value, uint32_t old) {
  value.wait(old);
}

void wake_all(std::atomic<uint32_t>& value) {
  value.notify_all();
}

void spread_thread(int /*number*/) {}

void sharpen_timed_waits() {}

}  // namespace runoff::os
