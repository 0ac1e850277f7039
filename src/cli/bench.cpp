#include "cli/commands.h"
#include "cli/common.h"
#include "race/verdict.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff bench model.onnx
  runoff bench timm:resnet18.a1_in1k --threads 1 --json result.json
  runoff bench model.onnx -i samples/ -r onnxruntime -r openvino --time 120
  runoff bench model.onnx --require p99:50ms --require memory:200MB --prefer cold-start
  runoff bench model.onnx -r onnxruntime -r remote,url=http://host:8000
  runoff bench model.onnx --runs 990 --warmup 10
  runoff bench model.onnx -r onnxruntime -r onnxruntime,model=int8.onnx --allow-precision int8)";

void add_bench_options(Options& options, RaceCommand& command) {
  command.add_options(options);
  command.reports.add_option(options);
  add_timing_options(options, command.race);
  add_verdict_options(options, command.race);
}

Action define(Options& options) {
  const auto command = std::make_shared<RaceCommand>();
  add_bench_options(options, *command);
  return [command](const std::vector<std::string>& arguments) {
    if (command->race.runs && command->race.budget_s) {
      ConsoleProgress().note("--runs fixes the number of calls, so --time is not used");
      command->race.budget_s.reset();
    }
    return has_failed(command->run(arguments)) ? exit_check_failed : exit_done;
  };
}

}  // namespace

RaceOptions parse_bench(const std::vector<std::string>& arguments) {
  RaceCommand command;
  parse_options([&](Options& options) { add_bench_options(options, command); }, arguments);
  return command.race;
}

Result run_bench(const std::vector<std::string>& arguments, Progress& progress) {
  return run_race(parse_bench(arguments), progress);
}

Command bench_command() {
  return {"bench", "Check parity, time every contestant and give a verdict", examples, define};
}

}  // namespace runoff::cli
