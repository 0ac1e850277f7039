#include "race/export.h"

#include "cli/commands.h"
#include "cli/common.h"
#include "race/verdict.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff export timm:resnet18.a1_in1k -o resnet18.onnx
  runoff export torchvision:resnet50 --weights mine.pth --opset 18 -o mine.onnx
  runoff export net.py:build -i samples.npz -o net.onnx
  runoff export net.py:build --task classify --classes names.txt -o net.onnx)";

struct ExportCommand : RaceCommand {
  std::string output;
};

int export_model(const ExportCommand& command, const std::vector<std::string>& arguments) {
  if (lower(Path(command.output).extension().string()) != ".onnx") {
    throw InputError("-o takes a name that ends in .onnx, not \"{}\"", command.output);
  }
  protect_inputs("-o", command.output, command.race.subject, command.race.runtimes);
  os::require_writable(command.output);
  const Result result = command.run(arguments);
  if (const std::string objection = objection_to_export(result); !objection.empty()) {
    throw Error("{} was not written: {}", command.output, objection);
  }
  const Metadata processing = processing_to_export(command.race);
  for (const Path& file : copy_model(result.workload.file, processing, command.output)) {
    print(stderr, text("Wrote {}.\n", printable(file.string())));
  }
  return has_failed(result) ? exit_check_failed : exit_done;
}

Action define(Options& options) {
  const auto command = std::make_shared<ExportCommand>();
  command->race.timing = false;
  command->race.subject.for_export = true;
  command->add_options(options);
  options.add_required({"-o,--output", "FILE", "The .onnx file to write (required)"},
                       command->output);
  return [command](const std::vector<std::string>& arguments) {
    return export_model(*command, arguments);
  };
}

}  // namespace

Command export_command() {
  return {"export", "Write a parity-checked ONNX file from a PyTorch source", examples, define};
}

}  // namespace runoff::cli
