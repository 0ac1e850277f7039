#include "os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <set>
#include <utility>

#include "os/environment.h"
#include "os/lines.h"
#include "os/linux/guardian.h"
#include "os/linux/procfs.h"

namespace runoff::os {
namespace {

constexpr int exec_error_descriptor = 5;
// How soon a death is noticed when a grandchild holds the pipes open.
constexpr double liveness_period_s = 0.25;

// Appends what one read gives. False at the end of the stream.
bool read_some(int descriptor, std::string& buffer) {
  std::array<char, 65536> chunk;
  const ssize_t count = read(descriptor, chunk.data(), chunk.size());
  buffer.append(chunk.data(), std::max<ssize_t>(count, 0));
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

// Under qemu-user without binfmt_misc, the kernel cannot start this program by itself.
std::vector<std::string> through_emulator(std::vector<std::string> arguments) {
  const std::string emulator = variable("RUNOFF_EMULATOR");
  if (!emulator.empty() && arguments[0] == own_executable()) {
    const Path found = find_on_path(emulator);
    arguments.insert(arguments.begin(), found.empty() ? emulator : found.string());
  }
  return arguments;
}

std::vector<std::string> child_variables(std::map<std::string, std::string> variables) {
  variables[request_variable] = std::to_string(request_descriptor);
  variables[reply_variable] = std::to_string(reply_descriptor);
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(split(*entry, '=')[0])) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : variables) {
    entries.push_back(text("{}={}", name, value));
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& one) { return one.data(); });
  return pointers;
}

std::string describe_ending(const siginfo_t& info) {
  if (info.si_code == CLD_EXITED) {
    return text("exited with status {}", info.si_status);
  }
  switch (info.si_status) {
    case SIGILL:
      return "died of SIGILL (an instruction that this CPU lacks)";
    case SIGSEGV:
      return "died of SIGSEGV (a segmentation fault)";
    case SIGABRT:
      return "died of SIGABRT (it aborted)";
    case SIGKILL:
      return "died of SIGKILL (most often the system's answer to running out of memory)";
    default:
      return text("died of signal {} ({})", info.si_status, strsignal(info.si_status));
  }
}

// Between fork and exec, so it may not allocate.
void prepare_child(const Guardian& guardian, bool from_main_thread) {
  setpgid(0, 0);
  guardian.watch(getpid());
  // A backstop for a guardian that is killed too. It fires when the spawning thread ends.
  if (from_main_thread) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  }
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGPIPE, SIG_DFL);
  // When memory runs out, the kernel should take a worker and leave the race standing.
  write_all(Descriptor(open("/proc/self/oom_score_adj", O_WRONLY)).get(), "1000");
  close(STDIN_FILENO);
  open("/dev/null", O_RDONLY);  // Takes the lowest free number.
}

}  // namespace

struct Process::State {
  std::shared_ptr<Guardian> guardian = Guardian::shared();
  pid_t pid = -1;
  Descriptor requests;
  // Held so that writing to a child that has died raises no SIGPIPE in a program that embeds this.
  Descriptor requests_read_end;
  Descriptor replies;
  Descriptor output;
  std::string unsent;
  std::string received;
  std::string tail;
  std::optional<std::string> ending;
  // Its number may then be a stranger's.
  bool is_reaped = false;
  // The groups of descendants that have left the child's. They are known only while they are
  // stopped, since a group that runs may end, and its number pass to a stranger.
  std::set<pid_t> strays;

  ~State() {
    if (pid > 0 && has_ended() && is_reaped) {
      guardian->forget(pid);
    } else if (pid > 0) {
      stop_groups();
      release_strays(SIGKILL);
      kill(-pid, SIGKILL);
      kill(pid, SIGKILL);
      guardian->forget(pid);
      waitpid(pid, nullptr, 0);
    }
  }

  void stop_groups() {
    kill(-pid, SIGSTOP);
    kill(pid, SIGSTOP);
    for (const pid_t member : process_tree(pid)) {
      if (member != pid && getpgid(member) == member && strays.insert(member).second) {
        guardian->watch(member);
        kill(-member, SIGSTOP);
      }
    }
  }

  void release_strays(int signal) {
    for (const pid_t group : std::exchange(strays, {})) {
      kill(-group, signal);
      guardian->forget(group);
    }
  }

  // Leaves the child unreaped, so that its number is not reused while signals may go to it.
  bool has_ended() {
    siginfo_t info{};
    if (ending) {
      return true;
    }
    if (waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
      ending = info.si_pid == 0 ? std::nullopt : std::optional(describe_ending(info));
    } else if (errno == ECHILD) {
      // A program that embeds this has reaped it, or ignores SIGCHLD.
      ending = "ended";
      is_reaped = true;
    }
    return ending.has_value();
  }

  void write_some() {
    const ssize_t written = write(requests.get(), unsent.data(), unsent.size());
    const bool broken = written < 0 && errno != EAGAIN;
    unsent.erase(0, broken ? unsent.size() : std::max<ssize_t>(written, 0));
  }

  // Moves data through whichever pipes are ready. False if none was.
  bool pump(double timeout_s) {
    std::array<pollfd, 3> pipes{{{replies.get(), POLLIN, 0},
                                 {output.get(), POLLIN, 0},
                                 {unsent.empty() ? -1 : requests.get(), POLLOUT, 0}}};
    if (poll(pipes.data(), pipes.size(), static_cast<int>(std::ceil(timeout_s * 1e3))) <= 0) {
      return false;
    }
    if (pipes[0].revents != 0 && !read_some(replies.get(), received)) {
      replies.close();
    }
    if (pipes[1].revents != 0 && !read_some(output.get(), tail)) {
      output.close();
    }
    keep_tail(tail);
    if (pipes[2].revents != 0) {
      write_some();
    }
    return true;
  }
};

Process::Process(const Command& command) : state_(std::make_unique<State>()) {
  std::vector<std::string> arguments = through_emulator(command.arguments);
  std::vector<std::string> variables = child_variables(command.variables);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(variables);
  Pipe requests = make_pipe();
  Pipe replies = make_pipe();
  Pipe output = make_pipe();
  Pipe exec_error = make_pipe();
  const bool from_main_thread = syscall(SYS_gettid) == getpid();

  state_->pid = fork();
  if (state_->pid < 0) {
    throw SystemError("cannot start a process: {}", errno_text());
  }
  if (state_->pid == 0) {
    prepare_child(*state_->guardian, from_main_thread);
    dup2(output.write_end.get(), STDOUT_FILENO);
    dup2(output.write_end.get(), STDERR_FILENO);
    const bool standard = command.talks_on_standard_streams;
    dup2(requests.read_end.get(), standard ? STDIN_FILENO : request_descriptor);
    dup2(replies.write_end.get(), standard ? STDOUT_FILENO : reply_descriptor);
    dup3(exec_error.write_end.get(), exec_error_descriptor, O_CLOEXEC);
    // A server's sockets would otherwise stay open for as long as the child lives.
    close_descriptors_from(exec_error_descriptor + 1);
    execve(argv[0], argv.data(), envp.data());
    const char code = static_cast<char>(errno);
    write_all(exec_error_descriptor, {&code, 1});
    _exit(127);
  }

  exec_error.write_end.close();
  unsigned char code = 0;
  if (read(exec_error.read_end.get(), &code, 1) == 1) {
    throw UnavailableError("cannot start {}: {}", arguments[0],
                           std::generic_category().message(code));
  }
  fcntl(requests.write_end.get(), F_SETFL, O_NONBLOCK);
  state_->requests = std::move(requests.write_end);
  state_->requests_read_end = std::move(requests.read_end);
  state_->replies = std::move(replies.read_end);
  state_->output = std::move(output.read_end);
}

Process::~Process() = default;

void Process::send(const std::string& line) {
  state_->unsent += line + "\n";
  state_->write_some();
}

std::optional<std::string> Process::receive(double timeout_s) {
  return await_line(state_->received, timeout_s, [&](double left_s) {
    // What a dead child wrote is still in the pipes, and one more read gets it.
    const bool is_last = state_->has_ended();
    const double period_s = state_->replies.get() < 0 ? 1e-3 : liveness_period_s;
    state_->pump(is_last ? 0 : std::min(left_s, period_s));
    return is_last;
  });
}

void Process::suspend() {
  state_->stop_groups();
  siginfo_t info{};
  waitid(P_PID, state_->pid, &info, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::resume() {
  state_->release_strays(SIGCONT);
  kill(-state_->pid, SIGCONT);
  kill(state_->pid, SIGCONT);
}

const std::optional<std::string>& Process::ending() const {
  return state_->ending;
}

const std::string& Process::output_tail() const {
  return state_->tail;
}

uint64_t Process::peak_memory_bytes() const {
  uint64_t total = 0;
  for (const pid_t process : process_tree(state_->pid)) {
    total += peak_memory_of(process);
  }
  return total;
}

double Process::cpu_time_s() const {
  double total = 0;
  for (const pid_t process : process_tree(state_->pid)) {
    total += cpu_time_of(process);
  }
  return total;
}

std::vector<Path> Process::loaded_code() const {
  std::set<Path> files;
  for (const pid_t process : process_tree(state_->pid)) {
    const std::vector<Path> own = loaded_code_of(process);
    files.insert(own.begin(), own.end());
  }
  return {files.begin(), files.end()};
}

ParentChannel::ParentChannel()
    : requests_(parse_integer(variable(request_variable)).value_or(-1)),
      replies_(parse_integer(variable(reply_variable)).value_or(-1)) {
  for (const intptr_t descriptor : {requests_, replies_}) {
    if (fcntl(static_cast<int>(descriptor), F_SETFD, FD_CLOEXEC) != 0) {
      throw InputError("a worker is started by runoff itself; try `runoff bench MODEL`");
    }
  }
}

ParentChannel ParentChannel::on_standard_streams() {
  const int requests = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, exec_error_descriptor + 1);
  const int replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, exec_error_descriptor + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return {requests, replies};
}

bool ParentChannel::is_ready() const {
  pollfd pipe{static_cast<int>(requests_), POLLIN, 0};
  return !buffer_.empty() || poll(&pipe, 1, 0) > 0;
}

std::optional<std::string> ParentChannel::receive() {
  std::optional<std::string> line = take_line(buffer_);
  while (!line && read_some(static_cast<int>(requests_), buffer_)) {
    line = take_line(buffer_);
  }
  return line;
}

void ParentChannel::send(const std::string& line) const {
  if (!write_all(static_cast<int>(replies_), line + "\n")) {
    throw SystemError("cannot reply: {}", errno_text());
  }
}

}  // namespace runoff::os
