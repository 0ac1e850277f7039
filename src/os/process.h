// Child processes that talk in lines over private pipes, can be suspended, and never outlive this
// process. No shell is involved.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace runoff::os {

inline constexpr size_t max_line_bytes = size_t{16} << 20U;

// Where a child finds its pipes.
inline constexpr int request_descriptor = 3;
inline constexpr int reply_descriptor = 4;
inline constexpr const char* request_variable = "RUNOFF_REQUEST_FD";
inline constexpr const char* reply_variable = "RUNOFF_REPLY_FD";

struct Command {
  std::vector<std::string> arguments;  // The first is the program's path.
  std::map<std::string, std::string> variables;
  // For a program such as ssh: the lines go over its stdin and stdout.
  bool talks_on_standard_streams = false;
};

// Everything here covers the child's own children too.
class Process {
 public:
  // Throws UnavailableError if the program cannot be started.
  explicit Process(const Command& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // What does not fit the pipe goes during receive(), so a child that does not read blocks nobody.
  void send(const std::string& line);
  // The next line, or nothing if `timeout_s` passes or the child has ended. Throws Interrupted,
  // and Error for a line past max_line_bytes.
  std::optional<std::string> receive(double timeout_s);

  void suspend();
  void resume();

  // How the child ended ("exited with status 3"), or nothing while it lives.
  const std::optional<std::string>& ending() const;
  // The end of what it printed on stdout and stderr.
  const std::string& output_tail() const;

  uint64_t peak_memory_bytes() const;
  double cpu_time_s() const;
  // Its executable and libraries, without the system's C and C++ runtimes.
  std::vector<Path> loaded_code() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The child's end of the pipes.
class ParentChannel {
 public:
  // Throws InputError if this process was not started by a Process.
  ParentChannel();
  // Takes stdin and stdout over. What is printed afterwards goes to stderr.
  static ParentChannel on_standard_streams();

  // Whether receive() has something to go on, be it the end.
  bool is_ready() const;
  // Nothing once the parent has closed its end.
  std::optional<std::string> receive();
  void send(const std::string& line) const;

 private:
  ParentChannel(intptr_t requests, intptr_t replies) : requests_(requests), replies_(replies) {}

  intptr_t requests_;
  intptr_t replies_;
  std::string buffer_;
};

}  // namespace runoff::os
