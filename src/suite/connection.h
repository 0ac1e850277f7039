// One ssh connection to a host's `runoff agent`.
#pragma once

#include "os/process.h"
#include "suite/wire.h"

namespace runoff::suite {

struct SshOptions {
  // In place of the user's own.
  std::string config_file;
  // On the host.
  std::string program = "runoff";
};

// The host cannot be reached, or no longer.
class ConnectionError : public Error {
  using Error::Error;
};

// Every wait ticks `progress`, which may end it by throwing Interrupted.
class Connection {
 public:
  Connection(const std::string& host, const SshOptions& options, Progress& progress);

  // The text of the result. Throws Error if the race could not be run.
  std::string race(const Order& order);
  // The host may forget that result.
  void confirm();
  // Ends a race that is under way, which a mere cut does not.
  void stop();

 private:
  std::string next_line(std::optional<double> deadline_s = std::nullopt);
  // Passes on steps and notes, and throws an error. Data goes to `data`.
  Document next_message(std::string& data);
  void send_file(const Path& file);

  os::Process ssh_;
  Progress& progress_;
};

}  // namespace runoff::suite
