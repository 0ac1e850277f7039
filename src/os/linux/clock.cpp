#include "os/clock.h"

#include <sys/prctl.h>

#include <thread>

namespace runoff::os {

void sleep_precisely(int64_t duration_ns) {
  // By default the kernel may add 50 µs, to wake several sleepers at once.
  const int usual_slack_ns = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, 1UL);
  std::this_thread::sleep_for(std::chrono::nanoseconds(duration_ns));
  prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(usual_slack_ns));
}

}  // namespace runoff::os
