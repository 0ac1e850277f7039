#include "training/train.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/reports.h"
#include "report/training_page.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff train data.csv --target price -o model.onnx
  runoff train data.csv --target fault --hidden 50,50 -o model.onnx -o report.html
  runoff train photos/ --from resnet18.onnx --freeze -o model.onnx
  runoff train photos/ -o model.onnx --resume)";

struct TrainCommand {
  std::string data;
  training::TrainOptions options;
  ReportTargets reports;
  JsonTarget json;

  void take_output(const std::string& file) {
    if (lower(Path(file).extension().string()) != ".onnx") {
      return reports.add_file(file);
    }
    if (!options.output.empty()) {
      throw InputError("-o names two models; training writes one");
    }
    options.output = file;
  }

  int run() {
    options.data = data;
    if (options.output.empty()) {
      throw InputError("name the model to write with -o, as in -o model.onnx");
    }
    const std::vector others{data, options.base, options.output.string(),
                             options.checkpoint.string()};
    json.require_writable(others);
    std::vector<std::string> taken = others;
    taken.push_back(json.name);
    reports.require_writable(taken);
    std::FILE* for_people = json.name == "-" ? stderr : stdout;
    ConsoleProgress progress;
    const training::TrainingRecord record =
        training::train(options, progress, [&](const training::TrainingRecord& plan) {
          progress.clear();
          print(for_people, choices_table(plan).render(style_of(for_people)) + "\n");
        });
    progress.clear();
    json.publish(
        [&](const Style& style) { return to_terminal(training_page(record, true), style); },
        [&] { return record_json(record); });
    print(stderr, text("Wrote {}.\n", printable(record.model)));
    reports.write({training_page(record, false)});
    return exit_done;
  }
};

Action define(Options& options) {
  const auto command = std::make_shared<TrainCommand>();
  options.section("Data");
  options.add_required(
      {"DATA", "", "A CSV table, a folder of class folders, or an .npz of x and y"}, command->data);
  const auto add = [&](std::string key, const char* value_name, const char* help) {
    std::ranges::replace(key, '_', '-');
    const auto take = [command, key](const std::string& value) {
      set_option(command->options, key, value);
    };
    const std::string_view name = value_name;
    name.empty() || name.starts_with('[')
        ? options.add_switch({"--" + key, value_name, help}, take)
        : options.add_repeatable({"--" + key, value_name, help}, take);
  };
  for (const training::OptionKind& kind : training::option_kinds()) {
    options.section(kind.section);
    add(kind.key, kind.value_name, kind.help);
  }
  options.section("Pictures");
  for (const SettingKind& kind : picture_setting_kinds()) {
    add(kind.key, kind.value_name, kind.help);
  }
  options.section("Output");
  options.add_repeatable(
      {"-o,--output", "FILE", "The .onnx model (required), or a report such as .html; repeatable"},
      [command](const std::string& file) { command->take_output(file); });
  options.add({"--json", "FILE", "Write the choices, losses and metrics as JSON; - is stdout"},
              command->json.name);
  return [command](const std::vector<std::string>& /*arguments*/) { return command->run(); };
}

}  // namespace

Command train_command() {
  return {"train", "Train or fine-tune a model in the built-in engine", examples, define};
}

}  // namespace runoff::cli
