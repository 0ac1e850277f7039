#include "cli/parser.h"

#include <CLI/CLI.hpp>
#include <charconv>

#include "base/error.h"
#include "base/units.h"

namespace runoff::cli {
namespace {

constexpr size_t help_column = 30;

constexpr const char* overview = R"(Examples:
  runoff bench model.onnx                which runtime should run this model?
  runoff bench timm:resnet18.a1_in1k     the same from PyTorch, which races too
  runoff doctor                          what can run here?

`runoff COMMAND --help` lists a command's options.
Exit status: 0 done, 1 a check failed, 2 bad usage or input.)";

std::string long_name(const Option& option) {
  return split(option.names, ',').back();
}

// One line for each option: its names, its value and what it does.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(help_column); }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_positional() || option->get_type_name().empty()
               ? ""
               : " " + option->get_type_name();
  }
};

}  // namespace

void Options::add(const Option& option, const std::function<void(const std::string&)>& take) {
  const auto checked = [take, name = long_name(option)](const std::string& value) {
    if (value.empty()) {
      throw InputError("{} needs a value", name);
    }
    take(value);
  };
  app_.add_option_function<std::string>(option.names, checked, option.help)
      ->type_name(option.value_name)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->group(section_);
}

void Options::add(const Option& option, std::string& target) {
  add(option, [&target](const std::string& value) { target = value; });
}

void Options::add_flag(const Option& option, bool& target) {
  app_.add_flag(option.names, target, option.help)->group(section_);
}

void Options::add_switch(const Option& option,
                         const std::function<void(const std::string&)>& take) {
  if (option.value_name.empty()) {
    app_.add_flag_callback(
            option.names, [take] { take("true"); }, option.help)
        ->group(section_);
    return;
  }
  const auto given = [take](const std::string& value) { take(value.empty() ? "true" : value); };
  app_.add_option_function<std::string>(option.names, given, option.help)
      ->type_name(option.value_name)
      ->expected(0, 1)
      ->group(section_);
}

void Options::add_repeatable(const Option& option, std::vector<std::string>& target) {
  add_repeatable(option, [&target](const std::string& value) { target.push_back(value); });
}

// Taken one by one, since CLI11 would split a value in brackets into a list.
void Options::add_repeatable(const Option& option,
                             const std::function<void(const std::string&)>& take) {
  app_.add_option_function<std::string>(option.names, take, option.help)
      ->type_name(option.value_name)
      ->trigger_on_parse()
      ->group(section_);
}

void Options::add_required(const Option& option, std::string& target) {
  app_.add_option(option.names, target, option.help)
      ->type_name(option.value_name)
      ->required()
      ->group(section_);
}

void Options::add_required(const Option& option, std::vector<std::string>& targets) {
  app_.add_option(option.names, targets, option.help)
      ->type_name(option.value_name)
      ->required()
      ->group(section_);
}

void Options::add_integer(const Option& option, int64_t least, int64_t most,
                          const std::function<void(int64_t)>& take) {
  add(option, [=, name = long_name(option)](const std::string& value) {
    const std::optional<int64_t> number = parse_integer(value);
    if (!number || *number < least || *number > most) {
      throw InputError("{} takes a whole number from {} to {}, not \"{}\"", name, least, most,
                       value);
    }
    take(*number);
  });
}

void Options::add_positive(const Option& option, double most,
                           const std::function<void(double)>& take) {
  add(option, [=, name = long_name(option)](const std::string& value) {
    double number = 0;
    const char* end = value.data() + value.size();
    const bool whole = std::from_chars(value.data(), end, number).ptr == end;
    if (!whole || !(number > 0 && number <= most)) {
      throw InputError("{} takes a number above 0 and up to {:g}, not \"{}\"", name, most, value);
    }
    take(number);
  });
}

void Options::add_duration(const Option& option, const std::function<void(double)>& take) {
  constexpr double day_ms = 86'400'000;
  add(option, [=, name = long_name(option)](const std::string& value) {
    const std::optional<double> time_ms = value == "0" ? 0 : parse_duration_ms(value);
    if (!time_ms || *time_ms > day_ms) {
      throw InputError(
          "{} takes a time of up to a day, with its unit, such as 50ms or 2s; not \"{}\"", name,
          value);
    }
    take(*time_ms);
  });
}

void parse_options(const std::function<void(Options&)>& define,
                   const std::vector<std::string>& arguments) {
  CLI::App app;
  Options options(app);
  define(options);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend() - 2));
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see `runoff {} --help`", error.what(), arguments[1]);
  }
}

CommandHelp help_of(const Command& command) {
  CLI::App app;
  Options options(app);
  const Action keeps_targets = command.define(options);
  CommandHelp help{command};
  for (const CLI::Option* option : app.get_options()) {
    const bool takes_value = !option->get_positional() && option->get_expected_max() > 0;
    help.options.push_back({option->get_name(false, true),
                            takes_value ? option->get_type_name() : "", option->get_description()});
    if (option->get_positional()) {
      help.options.back().names = option->get_name(true);
    }
  }
  return help;
}

int parse_and_run(const std::vector<Command>& commands, const std::vector<std::string>& arguments) {
  CLI::App app("Finds the fastest correct way to run a model on this machine.", "runoff");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", "runoff " RUNOFF_VERSION);
  app.footer(overview);
  app.require_subcommand(0, 1);
  std::map<std::string, Action> actions;
  std::vector<std::string> names;
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary);
    parser->footer(text("Examples:{}", command.examples))->group("Commands");
    Options options(*parser);
    actions[command.name] = command.define(options);
    names.emplace_back(command.name);
  }
  const std::string first = arguments.size() > 1 ? arguments[1] : "";
  if (!first.starts_with('-') && !actions.contains(first)) {
    throw InputError("{}; the commands are {} (see `runoff --help`)",
                     first.empty() ? "no command was given" : text("\"{}\" is no command", first),
                     list_in_words(names));
  }
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend() - 1));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see `runoff {}--help`", error.what(),
                     actions.contains(first) ? first + " " : "");
  }
  if (app.get_subcommands().empty()) {
    throw InputError("no command was given; see `runoff --help`");
  }
  return actions.at(app.get_subcommands()[0]->get_name())(arguments);
}

}  // namespace runoff::cli
