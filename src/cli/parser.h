// The command line. It hides CLI11, which is slow to compile, and checks numbers strictly.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace runoff::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_check_failed = 1;
inline constexpr int exit_bad_input = 2;

struct Option {
  std::string names;
  std::string value_name;
  std::string help;
};

// The options of one command. Their targets must live as long as the command does.
class Options {
 public:
  explicit Options(CLI::App& app) : app_(app) {}

  // Later options are listed under this heading.
  void section(std::string heading) { section_ = std::move(heading); }

  void add(const Option& option, const std::function<void(const std::string&)>& take);
  void add(const Option& option, std::string& target);
  // An option that takes no value.
  void add_flag(const Option& option, bool& target);
  // Given alone, its value is "true". It may have another if it names one.
  void add_switch(const Option& option, const std::function<void(const std::string&)>& take);
  void add_repeatable(const Option& option, const std::function<void(const std::string&)>& take);
  void add_repeatable(const Option& option, std::vector<std::string>& target);
  void add_required(const Option& option, std::string& target);
  void add_required(const Option& option, std::vector<std::string>& targets);
  void add_integer(const Option& option, int64_t least, int64_t most,
                   const std::function<void(int64_t)>& take);
  // Above 0, and at most `most`.
  void add_positive(const Option& option, double most, const std::function<void(double)>& take);
  // Such as 50ms or 2s, from 0 to a day.
  void add_duration(const Option& option, const std::function<void(double time_ms)>& take);

 private:
  CLI::App& app_;
  std::string section_ = "Options";
};

// Runs a command whose options have been parsed, and returns the exit status.
using Action = std::function<int(const std::vector<std::string>& arguments)>;

struct Command {
  const char* name;
  const char* summary;
  const char* examples;
  Action (*define)(Options&);
};

// Parses a command line, whose second word is the command, into the options that `define` adds.
void parse_options(const std::function<void(Options&)>& define,
                   const std::vector<std::string>& arguments);

struct CommandHelp {
  Command command;
  // An operand's names do not start with a dash.
  std::vector<Option> options;
};

CommandHelp help_of(const Command& command);

// Throws InputError for bad usage.
int parse_and_run(const std::vector<Command>& commands, const std::vector<std::string>& arguments);

}  // namespace runoff::cli
