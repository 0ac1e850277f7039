#include "cli/commands.h"
#include "cli/common.h"
#include "race/locate.h"
#include "race/verdict.h"
#include "report/terminal.h"
#include "report/terminal_location.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff check model.onnx
  runoff check model.onnx -i inputs.npz --expected outputs.npz
  runoff check net.py:build -r openvino --tolerance 1e-4
  runoff check model.onnx -r onnxruntime,model=other.onnx --locate)";

struct CheckCommand {
  RaceCommand check;
  bool locate = false;
  std::string reproducers;

  Result run(const std::vector<std::string>& arguments) const {
    if (!locate && reproducers.empty()) {
      return check.run(arguments);
    }
    check.check_targets();
    ConsoleProgress progress;
    LocatedResult located = check_and_locate(check.race, reproducers, progress);
    progress.clear();
    located.result.command = arguments;
    const auto document = [&] { return located_result_json(located.result, located.locations); };
    check.json.publish(
        [&](const Style& style) {
          return render_result(located.result, style) + render_locations(located.locations, style);
        },
        document);
    check.reports.write_result(document);
    return std::move(located.result);
  }
};

Action define(Options& options) {
  const auto command = std::make_shared<CheckCommand>();
  command->check.race.timing = false;
  command->check.add_options(options);
  command->check.reports.add_option(options);
  options.section("Locating");
  options.add_flag({"--locate", "", "Find the first node of each mismatch, and write a reproducer"},
                   command->locate);
  options.add(
      {"--reproducers", "DIR",
       text("Locate, and write the reproducers here (default {})", default_reproducer_folder)},
      command->reproducers);
  return [command](const std::vector<std::string>& arguments) {
    return has_failed(command->run(arguments)) ? exit_check_failed : exit_done;
  };
}

}  // namespace

Command check_command() {
  return {"check", "Check that the runtimes agree on a model's outputs", examples, define};
}

}  // namespace runoff::cli
