#include "os/interrupt.h"

#include <atomic>
#include <csignal>

#include "base/error.h"

namespace runoff::os {
namespace {

std::atomic<int> last_signal = 0;
std::atomic<bool> pending = false;
thread_local bool is_catching_thread = false;

void on_signal(int number) {
  last_signal = number;
  pending = true;
}

}  // namespace

void ignore_broken_pipes() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void catch_interrupts() {
  is_catching_thread = true;
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup the hang-up stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) {
    sigaction(SIGHUP, &action, nullptr);
  }
  ignore_broken_pipes();
  // An inherited SIG_IGN would discard the workers' exit statuses.
  std::signal(SIGCHLD, SIG_DFL);
}

void throw_if_interrupted() {
  if (is_catching_thread && pending.exchange(false)) {
    throw Interrupted();
  }
}

void forget_interrupts() {
  last_signal = 0;
}

void exit_if_interrupted() {
  if (const int number = last_signal; number != 0) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace runoff::os
