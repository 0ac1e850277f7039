#include "os/process.h"

#include <io.h>

#include <algorithm>
#include <cmath>

#include "os/clock.h"
#include "os/environment.h"
#include "os/interrupt.h"
#include "os/lines.h"
#include "os/windows/pipe.h"
#include "os/windows/spawn.h"

namespace runoff::os {
namespace {

std::string describe_ending(DWORD status) {
  switch (status) {
    case STATUS_ILLEGAL_INSTRUCTION:
      return "died of an instruction that this CPU lacks";
    case STATUS_ACCESS_VIOLATION:
      return "died of an access violation";
    case STATUS_STACK_OVERFLOW:
      return "died of a stack overflow";
    case STATUS_DLL_NOT_FOUND:
      return "could not start, since a DLL that it needs is missing";
    default:
      return status >= 0x80000000U ? text("died of exception 0x{:08X}", status)
                                   : text("exited with status {}", status);
  }
}

// A copy that no child of this process inherits.
intptr_t private_copy(DWORD standard_stream) {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), GetStdHandle(standard_stream), GetCurrentProcess(), &copy, 0,
                  FALSE, DUPLICATE_SAME_ACCESS);
  return as_number(copy);
}

}  // namespace

struct Process::State {
  Pipe requests{Pipe::Way::to_child};
  Pipe replies{Pipe::Way::from_child};
  Pipe output{Pipe::Way::from_child};
  Job job;
  Handle process;
  std::string unsent;
  std::string received;
  std::string tail;
  std::optional<std::string> ending;

  bool has_ended() {
    if (DWORD status = 0; !ending && WaitForSingleObject(process.get(), 0) == WAIT_OBJECT_0) {
      GetExitCodeProcess(process.get(), &status);
      ending = describe_ending(status);
    }
    return ending.has_value();
  }

  void pump() {
    requests.move(unsent);
    replies.move(received);
    output.move(tail);
    keep_tail(tail);
  }

  void wait(double timeout_s) const {
    // Ctrl-C arrives on a thread of its own, and ends no wait.
    constexpr double longest_s = 0.1;
    std::vector<HANDLE> events{process.get(), requests.event(), replies.event(), output.event()};
    std::erase(events, nullptr);
    WaitForMultipleObjects(
        events.size(), events.data(), FALSE,
        static_cast<DWORD>(std::ceil(std::clamp(timeout_s, 0.0, longest_s) * 1e3)));
  }
};

Process::Process(const Command& command) : state_(std::make_unique<State>()) {
  const Handle requests = std::move(state_->requests.child_end);
  const Handle replies = std::move(state_->replies.child_end);
  const Handle output = std::move(state_->output.child_end);
  state_->process = spawn(command, state_->job, requests.get(), replies.get(), output.get());
  state_->pump();
}

Process::~Process() = default;

void Process::send(const std::string& line) {
  state_->unsent += line + "\n";
  state_->requests.move(state_->unsent);
}

std::optional<std::string> Process::receive(double timeout_s) {
  return await_line(state_->received, timeout_s, [&](double left_s) {
    if (left_s > 0) {
      state_->wait(left_s);
    }
    const bool is_last = state_->has_ended();
    state_->pump();
    return is_last;
  });
}

void Process::suspend() {
  state_->job.suspend();
}

void Process::resume() {
  state_->job.resume();
}

const std::optional<std::string>& Process::ending() const {
  return state_->ending;
}

const std::string& Process::output_tail() const {
  return state_->tail;
}

uint64_t Process::peak_memory_bytes() const {
  return state_->job.peak_memory_bytes();
}

double Process::cpu_time_s() const {
  return state_->job.cpu_time_s();
}

std::vector<Path> Process::loaded_code() const {
  return state_->job.loaded_code();
}

ParentChannel::ParentChannel()
    : requests_(parse_integer(variable(request_handle_variable)).value_or(0)),
      replies_(parse_integer(variable(reply_handle_variable)).value_or(0)) {
  for (const intptr_t handle : {requests_, replies_}) {
    if (handle == 0 || SetHandleInformation(as_handle(handle), HANDLE_FLAG_INHERIT, 0) == 0) {
      throw InputError("a worker is started by runoff itself; try `runoff bench MODEL`");
    }
  }
}

ParentChannel ParentChannel::on_standard_streams() {
  ParentChannel channel{private_copy(STD_INPUT_HANDLE), private_copy(STD_OUTPUT_HANDLE)};
  _dup2(_fileno(stderr), _fileno(stdout));
  return channel;
}

bool ParentChannel::is_ready() const {
  DWORD count = 0;
  return !buffer_.empty() ||
         PeekNamedPipe(as_handle(requests_), nullptr, 0, nullptr, &count, nullptr) == 0 ||
         count > 0;
}

std::optional<std::string> ParentChannel::receive() {
  std::array<char, 65536> chunk;
  std::optional<std::string> line = take_line(buffer_);
  for (DWORD count = 0;
       !line && ReadFile(as_handle(requests_), chunk.data(), chunk.size(), &count, nullptr) != 0 &&
       count > 0;) {
    line = take_line(buffer_.append(chunk.data(), count));
  }
  return line;
}

void ParentChannel::send(const std::string& line) const {
  if (!write_all(as_handle(replies_), line + "\n")) {
    throw SystemError("cannot reply: {}", error_text());
  }
}

}  // namespace runoff::os
