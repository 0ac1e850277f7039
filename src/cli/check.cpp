#include "cli/commands.h"
#include "cli/common.h"
#include "race/verdict.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff check model.onnx
  runoff check model.onnx -i inputs.npz --expected outputs.npz
  runoff check net.py:build -r openvino --tolerance 1e-4)";

Action define(Options& options) {
  const auto command = std::make_shared<RaceCommand>();
  command->race.timing = false;
  command->add_options(options);
  return [command](const std::vector<std::string>& arguments) {
    return has_failed(command->run(arguments)) ? exit_check_failed : exit_done;
  };
}

}  // namespace

Command check_command() {
  return {"check", "Check that the runtimes agree on a model's outputs", examples, define};
}

}  // namespace runoff::cli
