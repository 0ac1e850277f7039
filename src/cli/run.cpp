#include <utility>

#include "cli/commands.h"
#include "cli/common.h"
#include "cli/drawings.h"
#include "formats/npy.h"
#include "race/predict.h"
#include "report/prediction_table.h"
#include "report/predictions.h"
#include "report/terminal.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff run timm:resnet18.a1_in1k -i photos/
  runoff run model.onnx --task detect -i street.jpg --json boxes.json
  runoff run yolov8n.pt -i photos/ -o drawn/
  runoff run result.json -i photos/             the winner of a race
  runoff run trained.onnx -i new.csv -o predictions.csv
  runoff run model.onnx -i x.npy
  runoff run model.onnx -r openvino -i samples/ -o outputs.npz
  runoff run model.onnx -i ids=ids.npy -i mask=mask.npy -o outputs.npz)";

struct RunCommand {
  PredictOptions prediction;
  std::vector<std::string> runtimes;
  std::string output;
  JsonTarget json;
};

std::string extension_of(const std::string& file) {
  return lower(Path(file).extension().string());
}

bool takes_arrays(const std::string& file) {
  return extension_of(file) == ".npz" || extension_of(file) == ".npy";
}

bool takes_table(const std::string& file) {
  return extension_of(file) == ".csv";
}

// Before the work starts.
void check_targets(RunCommand& command) {
  if (extension_of(command.output) == ".json" && command.json.name.empty()) {
    command.json.name = std::exchange(command.output, "");
  }
  protect_inputs("--json", command.json.name, command.prediction.subject, command.runtimes);
  command.json.require_writable();
  if (command.output.empty()) {
    return;
  }
  if (!takes_arrays(command.output) && !takes_table(command.output) &&
      !takes_drawings(command.output)) {
    throw InputError(
        "-o takes a name that ends in .npz, .npy, .csv, .json, .png or .jpg, or a FOLDER/, not "
        "\"{}\"",
        command.output);
  }
  protect_inputs("-o", command.output, command.prediction.subject, command.runtimes);
  if (takes_arrays(command.output) || takes_table(command.output)) {
    os::require_writable(command.output);
  }
}

int64_t batch_of(const Prepared& prepared) {
  if (!prepared.framings.empty() || prepared.inputs.empty()) {
    return std::ssize(prepared.framings);
  }
  const Shape& shape = prepared.inputs[0].tensor.shape();
  return shape.size() > 1 ? shape[0] : 1;
}

// Without the rows that only fill a batch of `rows`.
TensorSet without_filling(TensorSet outputs, int64_t items, int64_t rows) {
  for (NamedTensor& output : outputs) {
    const Shape& shape = output.tensor.shape();
    if (items > 0 && items < rows && !shape.empty() && shape[0] == rows) {
      output.tensor = output.tensor.rows(0, items);
    }
  }
  return outputs;
}

void write_arrays(const std::string& file, const TensorSet& outputs) {
  if (extension_of(file) == ".npz") {
    return write_npz(file, outputs);
  }
  if (outputs.size() != 1) {
    throw InputError("the model has {}, and an .npy file holds one; write an .npz",
                     counted(std::ssize(outputs), "output"));
  }
  write_npy(file, outputs[0].tensor);
}

// Prints predictions as they come, and keeps only what a file will need.
class Publisher {
 public:
  Publisher(const RunCommand& command, const Workload& workload, ConsoleProgress& progress)
      : command_(command),
        processing_(workload.processing),
        progress_(progress),
        for_people_(command.json.name == "-" ? stderr : stdout) {
    if (!has_task() && !command.json.name.empty() && processing_.table) {
      throw InputError("a regression's predictions are a table; write them with -o FILE.csv");
    }
    if (!has_task() && !command.json.name.empty()) {
      throw InputError(
          "JSON holds predictions, which need --input and --task; -o FILE.npz holds the outputs");
    }
    // A regression on a table has nothing else to show.
    if (takes_table(command.output) ||
        (processing_.table && workload.has_data && !has_task() && command.output.empty())) {
      table_.emplace(processing_, workload.corpus->is_raw());
    } else if (!takes_arrays(command.output) && takes_drawings(command.output)) {
      drawings_.emplace(command.output, workload);
    }
  }

  void take(const Sample& sample, const TensorSet& outputs) {
    if (table_) {
      table_->add(sample, batch_of(sample.prepared), outputs);
      if (command_.json.name.empty()) {
        return;
      }
    }
    if (!has_task() || takes_arrays(command_.output)) {
      answers_.push_back(
          without_filling(outputs, std::ssize(sample.items), batch_of(sample.prepared)));
    }
    const std::vector<Prediction> predictions = postprocess(processing_, sample.prepared, outputs);
    if (drawings_ && predictions.size() < sample.items.size()) {
      throw InputError("the model gives {} for {}; draw with a batch of 1",
                       counted(std::ssize(predictions), "prediction"),
                       counted(std::ssize(sample.items), "picture"));
    }
    for (size_t row = 0; row < predictions.size(); ++row) {
      if (const std::optional<Item> item = sample.item(row, predictions.size())) {
        publish(*item, predictions[row]);
      }
    }
  }

  void finish() {
    progress_.clear();
    if (table_ && command_.output.empty()) {
      return print(stdout, table_->content());
    }
    if (table_) {
      os::write_atomically(command_.output, table_->content());
      print(stderr, text("Wrote {}.\n", printable(command_.output)));
    }
    const TensorSet outputs = answers_.empty() ? TensorSet() : join_samples(answers_);
    if (takes_arrays(command_.output)) {
      write_arrays(command_.output, outputs);
    }
    command_.json.publish(
        [&](const Style& style) {
          return has_task() || table_ ? "" : render_outputs(outputs, style);
        },
        [&] { return predictions_json(processing_, json_lines_); });
  }

 private:
  bool has_task() const { return processing_.task != Task::none; }

  void publish(const Item& item, const Prediction& prediction) {
    progress_.clear();
    print(for_people_, render_prediction(processing_, item, prediction, style_of(for_people_)));
    if (!command_.json.name.empty()) {
      json_lines_.push_back(prediction_json(processing_, item, prediction));
    }
    if (drawings_) {
      drawings_->draw_next(item, prediction);
    }
  }

  const RunCommand& command_;
  const Processing& processing_;
  ConsoleProgress& progress_;
  std::FILE* for_people_;
  std::optional<Drawings> drawings_;
  std::optional<PredictionTable> table_;
  std::vector<TensorSet> answers_;
  std::vector<std::string> json_lines_;
};

int run_model(RunCommand& command) {
  if (command.runtimes.size() > 1) {
    throw InputError("`run` takes one -r; `check` compares several runtimes");
  }
  command.prediction.runtime = command.runtimes.empty() ? "" : command.runtimes[0];
  constexpr int64_t rows_per_call = 1024;
  command.prediction.subject.rows_per_call = rows_per_call;
  check_targets(command);
  ConsoleProgress progress;
  const Subject subject = prepare_prediction(command.prediction, progress);
  // A result has only now named its model.
  check_targets(command);
  Publisher publisher(command, subject.workload, progress);
  predict(subject, command.prediction, std::bind_front(&Publisher::take, &publisher), progress);
  publisher.finish();
  return exit_done;
}

Action define(Options& options) {
  const auto command = std::make_shared<RunCommand>();
  PredictOptions& prediction = command->prediction;
  add_model_options(options, prediction.subject);
  options.add_flag({"--trust", "", "Let a result name a program or Python code to run"},
                   prediction.trust);
  add_input_options(options, prediction.subject);
  options.section("Runtime");
  options.add_repeatable(
      {"-r,--runtime", "SPEC", "As for `bench` (default: the first that loads the model)"},
      command->runtimes);
  add_worker_options(options, prediction.threads, prediction.timeout_s);
  add_processing_options(options, prediction.subject);
  options.section("Output");
  options.add({"--json", "FILE", "Write the predictions as JSON; - is stdout"}, command->json.name);
  options.add({"-o,--output", "FILE",
               "The outputs as .npz or .npy; predictions as .csv, or drawn into\n"
               "a .png, a .jpg or a FOLDER/ of pictures"},
              command->output);
  return [command](const std::vector<std::string>& /*arguments*/) { return run_model(*command); };
}

}  // namespace

Command run_command() {
  return {"run", "Run a model on one runtime, for its predictions or outputs", examples, define};
}

}  // namespace runoff::cli
