#include "race/inspect.h"

#include "cli/commands.h"
#include "cli/common.h"
#include "report/terminal.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff inspect model.onnx
  runoff inspect hf:Xenova/all-MiniLM-L6-v2 --json -)";

struct InspectCommand {
  SubjectOptions subject;
  JsonTarget json;
};

int inspect(const InspectCommand& command) {
  protect_inputs("--json", command.json.name, command.subject);
  command.json.require_writable();
  ConsoleProgress progress;
  const Inspection inspection = inspect_model(command.subject, progress);
  progress.clear();
  command.json.publish([&](const Style& style) { return render_inspection(inspection, style); },
                       [&] { return inspection_json(inspection); });
  return exit_done;
}

Action define(Options& options) {
  const auto command = std::make_shared<InspectCommand>();
  add_model_options(options, command->subject);
  add_json_option(options, command->json);
  return [command](const std::vector<std::string>& /*arguments*/) { return inspect(*command); };
}

}  // namespace

Command inspect_command() {
  return {"inspect", "Show a model's inputs, outputs, weights and operators", examples, define};
}

}  // namespace runoff::cli
