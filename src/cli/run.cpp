#include "cli/commands.h"
#include "cli/common.h"
#include "formats/npy.h"
#include "race/predict.h"
#include "report/terminal.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff run model.onnx -i x.npy
  runoff run model.onnx -r openvino -i samples/ -o outputs.npz
  runoff run model.onnx -i ids=ids.npy -i mask=mask.npy -o outputs.npz)";

struct RunCommand {
  PredictOptions prediction;
  std::vector<std::string> runtimes;
  std::string output;
};

int run_model(RunCommand& command) {
  if (command.runtimes.size() > 1) {
    throw InputError("`run` takes one -r; `check` compares several runtimes");
  }
  command.prediction.runtime = command.runtimes.empty() ? "" : command.runtimes[0];
  const std::string extension = lower(Path(command.output).extension().string());
  if (!command.output.empty()) {
    if (extension != ".npz" && extension != ".npy") {
      throw InputError("-o takes a name that ends in .npz or .npy, not \"{}\"", command.output);
    }
    protect_inputs("-o", command.output, command.prediction.subject);
    os::require_writable(command.output);
  }
  ConsoleProgress progress;
  const Subject subject = prepare_prediction(command.prediction, progress);
  std::vector<TensorSet> answers;
  predict(
      subject, command.prediction,
      [&](const Sample& /*sample*/, const TensorSet& answer) { answers.push_back(answer); },
      progress);
  const TensorSet outputs = join_samples(answers);
  progress.clear();
  if (extension == ".npz") {
    write_npz(command.output, outputs);
  } else if (extension == ".npy") {
    if (outputs.size() != 1) {
      throw InputError("the model has {}, and an .npy file holds one; write an .npz",
                       counted(std::ssize(outputs), "output"));
    }
    write_npy(command.output, outputs[0].tensor);
  }
  print(stdout, render_outputs(outputs, style_of(stdout)));
  return exit_done;
}

Action define(Options& options) {
  const auto command = std::make_shared<RunCommand>();
  PredictOptions& prediction = command->prediction;
  add_model_options(options, prediction.subject);
  add_input_options(options, prediction.subject);
  options.section("Runtime");
  options.add_repeatable(
      {"-r,--runtime", "SPEC", "As for `bench` (default: the first that loads the model)"},
      command->runtimes);
  add_worker_options(options, prediction.threads, prediction.timeout_s);
  options.section("Output");
  options.add({"-o,--output", "FILE", "An .npz with one array for each output, or an .npy"},
              command->output);
  return [command](const std::vector<std::string>& /*arguments*/) { return run_model(*command); };
}

}  // namespace

Command run_command() {
  return {"run", "Run a model on one runtime, for its outputs", examples, define};
}

}  // namespace runoff::cli
