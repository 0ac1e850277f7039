#include "race/doctor.h"

#include "cli/commands.h"
#include "cli/common.h"
#include "report/terminal.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff doctor
  runoff doctor --json machine.json)";

int examine(const JsonTarget& json) {
  json.require_writable();
  ConsoleProgress progress;
  const Checkup checkup = examine_machine(progress);
  progress.clear();
  json.publish([&](const Style& style) { return render_checkup(checkup, style); },
               [&] { return checkup_json(checkup); });
  return exit_done;
}

Action define(Options& options) {
  const auto json = std::make_shared<JsonTarget>();
  add_json_option(options, *json);
  return [json](const std::vector<std::string>& /*arguments*/) { return examine(*json); };
}

}  // namespace

Command doctor_command() {
  return {"doctor", "Show what this machine can run, and how to get the rest", examples, define};
}

}  // namespace runoff::cli
