#include "suite/connection.h"

#include "os/clock.h"
#include "os/environment.h"
#include "result/fields.h"
#include "result/stored.h"

namespace runoff::suite {
namespace {

constexpr double wait_period_s = 0.2;
constexpr double greeting_limit_s = 60;
constexpr double stopping_limit_s = 3;

// sshd hands the command to the user's shell. It is the only text that a shell sees.
std::string agent_command(const std::string& program) {
  return (program.starts_with("~/") ? "~/" + shell_word(program.substr(2)) : shell_word(program)) +
         " agent";
}

os::Command ssh_command(const std::string& host, const SshOptions& options) {
  const Path ssh = os::find_on_path("ssh");
  if (ssh.empty()) {
    throw ConnectionError("there is no ssh on PATH; install OpenSSH's client");
  }
  // Several hosts at once cannot each ask for a password.
  std::vector<std::string> arguments = {ssh.string(),
                                        "-T",
                                        "-oBatchMode=yes",
                                        "-oConnectTimeout=20",
                                        "-oServerAliveInterval=15",
                                        "-oServerAliveCountMax=4"};
  if (!options.config_file.empty()) {
    arguments.insert(arguments.end(), {"-F", options.config_file});
  }
  arguments.insert(arguments.end(), {"--", host, agent_command(options.program)});
  return {.arguments = arguments, .talks_on_standard_streams = true};
}

std::string explain(const os::Process& ssh) {
  const std::vector<std::string> lines = split(trim(ssh.output_tail()), '\n');
  const std::string words = lines.back().empty() ? "ssh " + ssh.ending().value_or("gave no answer")
                                                 : one_line(lines.back(), 300);
  if (ssh.ending() == "exited with status 127") {
    return words + "; install runoff there, or give its path with --host-runoff";
  }
  if (contains(words, "is no command")) {
    return "its runoff is too old to run a suite; upgrade it";
  }
  const bool needs_login = contains(words, "Permission denied") || contains(words, "Host key");
  return words + (needs_login
                      ? " (ssh must reach it without asking anything: use a key, and log in once)"
                      : "");
}

}  // namespace

Connection::Connection(const std::string& host, const SshOptions& options, Progress& progress)
    : ssh_(ssh_command(host, options)), progress_(progress) {
  // A login script may print first.
  const double deadline_s = os::now_s() + greeting_limit_s;
  Document greeting;
  while (!greeting.contains("agent")) {
    greeting = parse_line(next_line(deadline_s));
  }
  if (greeting["agent"] != agent_protocol) {
    throw ConnectionError("its runoff speaks another protocol; install this version there");
  }
}

std::string Connection::next_line(std::optional<double> deadline_s) {
  while (!deadline_s || os::now_s() < *deadline_s) {
    progress_.tick();
    if (std::optional<std::string> line = ssh_.receive(wait_period_s)) {
      return std::move(*line);
    }
    if (ssh_.ending()) {
      break;
    }
  }
  throw ConnectionError(explain(ssh_));
}

Document Connection::next_message(std::string& data) {
  while (data.size() <= max_result_bytes) {
    const std::string line = next_line();
    if (const std::optional<std::string> piece = data_of(line)) {
      data += *piece;
      continue;
    }
    Document message = parse_line(line);
    const Fields fields(message, "");
    if (fields.has("error")) {
      throw Error(fields.get<std::string>("error"));
    }
    if (fields.has("step")) {
      progress_.step(fields.get<std::string>("step"), std::nullopt);
    } else if (fields.has("note")) {
      progress_.note(fields.get<std::string>("note"));
    } else if (message.is_object()) {
      return message;
    }
  }
  throw Error("its result is past the limit of 1 GiB");
}

void Connection::send_file(const Path& file) {
  progress_.step("copying " + file.filename().string(), std::nullopt);
  const os::MappedFile mapped(file);
  std::string unused;
  for (Bytes rest = mapped.bytes(); !rest.empty();) {
    const Bytes piece = rest.first(std::min(rest.size(), piece_bytes));
    ssh_.send(data_line(as_text(piece)));
    next_message(unused);
    mapped.release(piece);
    rest = rest.subspan(piece.size());
  }
  ssh_.send("{}");
}

std::string Connection::race(const Order& order) {
  ssh_.send(compact_json(order_json(order)));
  std::string result;
  const Document wanted = next_message(result);
  for (const uint64_t index : Fields(wanted, "").get<std::vector<uint64_t>>("missing")) {
    if (index >= order.race.files.size()) {
      throw Error("it asked for a file that is no part of the race");
    }
    send_file(order.race.folder / order.race.files[index].name);
  }
  next_message(result);
  if (parse_results(result, "its result").at(0).result.suite.key != order.race.record.key) {
    throw Error("it sent the result of another race");
  }
  return result;
}

// The answer shows that the word has arrived, before the connection is closed.
void Connection::confirm() {
  ssh_.send(compact_json({{"saved", true}}));
  ssh_.receive(stopping_limit_s);
}

void Connection::stop() {
  ssh_.send(compact_json({{"stop", true}}));
  for (const double end_s = os::now_s() + stopping_limit_s;
       !ssh_.ending() && os::now_s() < end_s;) {
    ssh_.receive(wait_period_s);
  }
}

}  // namespace runoff::suite
