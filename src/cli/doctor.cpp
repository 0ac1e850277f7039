#include "race/doctor.h"

#include "cli/commands.h"
#include "cli/common.h"
#include "report/terminal.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff doctor
  runoff doctor --json machine.json)";

struct Doctor {
  bool all = false;
  JsonTarget json;
};

int examine(const Doctor& doctor) {
  const JsonTarget& json = doctor.json;
  json.require_writable();
  ConsoleProgress progress;
  const Checkup checkup = examine_machine(doctor.all, progress);
  progress.clear();
  json.publish([&](const Style& style) { return render_checkup(checkup, style); },
               [&] { return checkup_json(checkup); });
  return exit_done;
}

Action define(Options& options) {
  const auto doctor = std::make_shared<Doctor>();
  options.section("Trials");
  options.add_flag({"--all", "", "Also try what is slow to compile, or needs packages from NuGet"},
                   doctor->all);
  add_json_option(options, doctor->json);
  return [doctor](const std::vector<std::string>& /*arguments*/) { return examine(*doctor); };
}

}  // namespace

Command doctor_command() {
  return {"doctor", "Show what this machine can run, and how to get the rest", examples, define};
}

}  // namespace runoff::cli
