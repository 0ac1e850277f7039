#include "os/interrupt.h"

#include <atomic>
#include <cstdio>

#include "base/error.h"
#include "os/windows/win32.h"

namespace runoff::os {
namespace {

std::atomic<bool> was_asked = false;
std::atomic<bool> pending = false;
thread_local bool is_catching_thread = false;

BOOL WINAPI on_console_event(DWORD event) {
  was_asked = true;
  pending = true;
  // After the others, Windows ends the process once this returns, or within five seconds.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
    Sleep(INFINITE);
  }
  return TRUE;
}

}  // namespace

// They are write errors already.
void ignore_broken_pipes() {}

void catch_interrupts() {
  is_catching_thread = true;
  SetConsoleCtrlHandler(on_console_event, TRUE);
}

void throw_if_interrupted() {
  if (is_catching_thread && pending.exchange(false)) {
    throw Interrupted();
  }
}

void forget_interrupts() {
  was_asked = false;
}

void exit_if_interrupted() {
  if (was_asked) {
    std::fflush(nullptr);
    ExitProcess(STATUS_CONTROL_C_EXIT);
  }
}

}  // namespace runoff::os
