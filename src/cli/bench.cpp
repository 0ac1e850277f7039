#include "cli/commands.h"
#include "cli/common.h"
#include "race/verdict.h"

namespace runoff::cli {
namespace {

constexpr int64_t max_calls = 10'000'000;

constexpr const char* examples = R"(
  runoff bench model.onnx
  runoff bench timm:resnet18.a1_in1k --threads 1 --json result.json
  runoff bench model.onnx -i samples/ -r onnxruntime -r openvino --time 120
  runoff bench model.onnx --require p99:50ms --require memory:200MB --prefer cold-start
  runoff bench model.onnx -r onnxruntime -r remote,url=http://host:8000
  runoff bench model.onnx --runs 990 --warmup 10
  runoff bench model.onnx -r onnxruntime -r onnxruntime,model=int8.onnx --allow-precision int8)";

void add_timing_options(Options& options, RaceOptions& race) {
  options.section("Timing");
  options.add_positive(
      {"--time", "SECONDS", text("The budget for the whole race (default {:g})", default_budget_s)},
      max_budget_s, [&](double seconds) { race.budget_s = seconds; });
  options.add_integer({"--runs", "N", "Exactly N timed calls for each contestant, with no budget"},
                      1, max_calls, [&](int64_t calls) { race.runs = calls; });
  options.add_integer({"--warmup", "N", "Exactly N warm-up calls for each worker"}, 0, max_calls,
                      [&](int64_t calls) { race.warmup = calls; });
  options.add({"--boundary", "model|end-to-end",
               "Which time decides (default: end to end, with processing or a service)"},
              [&](const std::string& name) {
                if (name != "model" && name != "end-to-end") {
                  throw InputError("--boundary takes model or end-to-end, not \"{}\"", name);
                }
                race.boundary = name == "model" ? Boundary::model : Boundary::end_to_end;
              });
}

Action define(Options& options) {
  const auto command = std::make_shared<RaceCommand>();
  command->add_options(options);
  add_timing_options(options, command->race);
  add_verdict_options(options, command->race);
  return [command](const std::vector<std::string>& arguments) {
    if (command->race.runs && command->race.budget_s) {
      ConsoleProgress().note("--runs fixes the number of calls, so --time is not used");
      command->race.budget_s.reset();
    }
    return has_failed(command->run(arguments)) ? exit_check_failed : exit_done;
  };
}

}  // namespace

Command bench_command() {
  return {"bench", "Check parity, time every contestant and give a verdict", examples, define};
}

}  // namespace runoff::cli
