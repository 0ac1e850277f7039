#include "os/linux/guardian.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>

#include "base/error.h"

namespace runoff::os {
namespace {

constexpr size_t max_groups = 4096;
constexpr int first_private_descriptor = 10;

// Runs in a fork that never execs, so it may not allocate.
[[noreturn]] void guard(int pipe) {
  setsid();
  prctl(PR_SET_NAME, "runoff-guardian");
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(number, SIG_IGN);
  }
  dup2(pipe, STDIN_FILENO);
  close_descriptors_from(STDIN_FILENO + 1);
  std::array<pid_t, max_groups> groups{};
  pid_t message = 0;
  while (read(STDIN_FILENO, &message, sizeof message) == sizeof message) {
    auto* slot = std::find(groups.begin(), groups.end(), message > 0 ? 0 : -message);
    if (slot != groups.end()) {
      *slot = std::max(message, 0);
    }
  }
  for (const pid_t group : groups) {
    if (group != 0) {
      kill(-group, SIGKILL);
    }
  }
  _exit(0);
}

}  // namespace

void close_descriptors_from(int first) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) {
    return;
  }
#endif
  const long limit = std::min(sysconf(_SC_OPEN_MAX), 65536L);
  for (int descriptor = first; descriptor < limit; ++descriptor) {
    close(descriptor);
  }
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw SystemError("cannot make a pipe: {}", errno_text());
  }
  const auto raised = [](const Descriptor& low) {
    return Descriptor(fcntl(low.get(), F_DUPFD_CLOEXEC, first_private_descriptor));
  };
  Pipe pipe{raised(Descriptor(ends[0])), raised(Descriptor(ends[1]))};
  if (pipe.read_end.get() < 0 || pipe.write_end.get() < 0) {
    throw SystemError("cannot make a pipe: too many files are open; raise ulimit -n");
  }
  return pipe;
}

std::shared_ptr<Guardian> Guardian::shared() {
  static std::mutex mutex;
  static std::weak_ptr<Guardian> current;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Guardian> guardian = current.lock();
  if (!guardian) {
    guardian = std::make_shared<Guardian>();
    current = guardian;
  }
  return guardian;
}

Guardian::Guardian() {
  Pipe pipe = make_pipe();
  pid_ = fork();
  if (pid_ < 0) {
    throw SystemError("cannot start a process: {}", errno_text());
  }
  if (pid_ == 0) {
    guard(pipe.read_end.get());
  }
  pipe_ = std::move(pipe.write_end);
}

Guardian::~Guardian() {
  // It has nobody left to watch, and a fork of this process might hold its pipe open.
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Guardian::watch(pid_t group) const {
  write_all(pipe_.get(), {reinterpret_cast<const char*>(&group), sizeof group});
}

}  // namespace runoff::os
