#include "cli/manual.h"

#include <algorithm>

#include "base/error.h"
#include "runtimes/catalog.h"

namespace runoff::cli {
namespace {

using Helps = std::vector<CommandHelp>;

bool is_operand(const Option& option) {
  return !option.names.starts_with('-');
}

// Puts a backslash before each of the special characters.
std::string escaped(std::string_view words, std::string_view special) {
  std::string out;
  for (const char letter : words) {
    out += special.find(letter) == std::string_view::npos ? "" : "\\";
    out += letter;
  }
  return out;
}

std::string first_line(const std::string& help) {
  return help.substr(0, help.find('\n'));
}

std::string runtime_names() {
  std::vector<std::string> names;
  for (const RuntimeFacts& runtime : runtime_catalog()) {
    names.emplace_back(runtime.name);
  }
  return join(names, " ");
}

// Each line starts with a character of no width, so that none is taken for a request.
std::string roff(const std::string& words) {
  std::string out;
  for (const std::string& line : split(trim(words), '\n')) {
    out += text("\\&{}\n", escaped(trim(line), "\\-"));
  }
  return out;
}

std::string man_page(const Helps& helps) {
  std::string page = text(
      ".TH RUNOFF 1 \"\" \"runoff {}\"\n.SH NAME\nrunoff \\- find the fastest correct way to run a "
      "neural network\n"
      ".SH SYNOPSIS\n.B runoff\n.I COMMAND\n[\\fIOPTIONS\\fR]\n.SH COMMANDS\n",
      RUNOFF_VERSION);
  for (const auto& [command, options] : helps) {
    page += text(".SS runoff {}\n{}", command.name, roff(command.summary));
    for (const Option& option : options) {
      page +=
          text(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}", escaped(join(split(option.names, ','), ", "), "-"),
               escaped(option.value_name, "-"), roff(option.help));
    }
    page += text(".PP\n.nf\n{}.fi\n", roff(command.examples));
  }
  return page + ".SH EXIT STATUS\n0 done, 1 a check failed, 2 bad usage or input.\n";
}

std::string bash_completion(const Helps& helps) {
  std::string cases;
  std::vector<std::string> commands;
  for (const auto& [command, options] : helps) {
    commands.emplace_back(command.name);
    std::vector<std::string> names;
    for (const Option& option : options) {
      if (!is_operand(option)) {
        std::ranges::copy(split(option.names, ','), std::back_inserter(names));
      }
    }
    cases += text("      {}) words='{}' ;;\n", command.name, join(names, " "));
  }
  return text(R"(_runoff() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  elif [[ $before == -r || $before == --runtime ]]; then
    words='{}'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _runoff runoff
)",
              join(commands, " "), runtime_names(), cases);
}

std::string zsh_completion(const Helps& helps) {
  std::string summaries;
  std::string cases;
  for (const auto& [command, options] : helps) {
    summaries += text("  {}\n", shell_word(text("{}:{}", command.name, command.summary)));
    cases += text("  {}) _arguments", command.name);
    for (const Option& option : options) {
      const std::string values =
          option.names.ends_with("--runtime") ? "(" + runtime_names() + ")" : "_files";
      const std::string value =
          option.value_name.empty() ? "" : text(":{}:{}", escaped(option.value_name, ":"), values);
      for (const std::string& name :
           is_operand(option) ? std::vector<std::string>() : split(option.names, ',')) {
        cases += " \\\n    " + shell_word(text("*{}[{}]{}", name,
                                               escaped(first_line(option.help), "[]:\\"), value));
      }
    }
    cases += " '*:file:_files' ;;\n";
  }
  return text(
      "#compdef runoff\nlocal -a choices=(\n{})\nif ((CURRENT == 2)); then\n  _describe command "
      "choices\n  return\nfi\n"
      "shift words\n((CURRENT--))\ncase $words[1] in\n{}esac\n",
      summaries, cases);
}

std::string fish_completion(const Helps& helps) {
  const auto quoted = [](const std::string& words) { return "'" + escaped(words, "'\\") + "'"; };
  std::string lines;
  for (const auto& [command, options] : helps) {
    lines += text("complete -c runoff -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                  quoted(command.summary));
    for (const Option& option : options) {
      if (is_operand(option)) {
        continue;
      }
      lines += text("complete -c runoff -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& name : split(option.names, ',')) {
        lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      }
      lines += option.names.ends_with("--runtime") ? " -x -a " + quoted(runtime_names())
               : option.value_name.empty()         ? ""
                                                   : " -r";
      lines += text(" -d {}\n", quoted(first_line(option.help)));
    }
  }
  return lines;
}

}  // namespace

std::string manual(const std::vector<Command>& commands, const std::string& form) {
  Helps helps;
  std::ranges::transform(commands, std::back_inserter(helps), help_of);
  if (form == "man") {
    return man_page(helps);
  }
  if (form == "bash") {
    return bash_completion(helps);
  }
  if (form == "zsh") {
    return zsh_completion(helps);
  }
  if (form == "fish") {
    return fish_completion(helps);
  }
  throw InputError("`runoff manual` takes man, bash, zsh or fish");
}

}  // namespace runoff::cli
