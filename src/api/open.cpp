// Opening a session in the whole library: any source or a result, on any runtime.
#include <algorithm>

#include "api/backends.h"
#include "api/engine_backend.h"
#include "api/predictor.h"
#include "race/field.h"
#include "race/winner.h"
#include "runtimes/catalog.h"
#include "runtimes/native.h"
#include "workload/settings_file.h"
#include "workload/shapes.h"

namespace runoff::api {
namespace {

// It keeps nothing on the screen, and hands the lines that stay to the caller.
class Notes : public Progress {
 public:
  explicit Notes(std::vector<std::string>& lines) : lines_(lines) {}

  void note(const std::string& line) override { lines_.push_back(line); }

 private:
  std::vector<std::string>& lines_;
};

class Opener {
 public:
  explicit Opener(const OpenRequest& request) : request_(request), notes_(deployment_.warnings) {
    options_.model = request.path;
    options_.settings = parse_own_settings(request.processing, "the processing");
    if (names_winner(request.path, request.runtime)) {
      const Winner& winner = winner_.emplace(read_winner(request.path, request.trust));
      adopt_winner(winner, true, options_);
      spec_ = winner.spec;
    } else {
      spec_ = parse_runtime_spec(request.runtime.empty() ? "native" : request.runtime);
    }
    if (spec_.via_http || spec_.via_dotnet || !spec_.model.empty()) {
      throw InputError("via= and model= are for races; open the model itself, without them");
    }
    deployment_.runtime = spec_.runtime;
  }

  Deployment open() {
    const Host host = find_runtime(spec_.runtime).host;
    // TensorRT's provider takes its precision from a variable, which only a worker can be given.
    if (host == Host::built_in || (host == Host::library && !spec_.options.contains("mode"))) {
      open_in_process(host);
    } else {
      open_behind_worker();
    }
    if (const std::string change = winner_ ? changes_since(*winner_, deployment_.version) : "";
        !change.empty()) {
      if (request_.strict) {
        throw InputError(change);
      }
      deployment_.warnings.push_back(change);
    }
    if (winner_ && winner_->instances > 1 && !winner_->throughput_threads) {
      deployment_.warnings.push_back(
          text("the winner had {} separate instances, and a session is one; open as many",
               winner_->instances));
    }
    return std::move(deployment_);
  }

 private:
  // Unlike a race, this needs no shapes and no inputs.
  void open_in_process(Host host) {
    Subject subject = read_subject(options_, {}, notes_);
    if (subject.files.onnx.empty()) {
      throw UnavailableError("{} needs the ONNX form of the model, and the export failed: {}",
                             spec_.runtime, subject.files.original->export_error);
    }
    describe(subject);
    LoadOptions load = load_options(subject);
    if (host == Host::library) {
      deployment_.signature.find_index_limits(subject.model.graph);
      load_library(spec_, load, subject, deployment_);
      return;
    }
    std::vector<TensorType> expected;
    if (winner_) {
      std::ranges::transform(load.inputs, std::back_inserter(expected), &InputSignature::type);
    }
    if (load.device != "cpu" && (spec_.precision == "bf16" || spec_.precision == "int8")) {
      throw UnavailableError("on a GPU, native computes in fp32, tf32 or fp16, not {}",
                             spec_.precision);
    }
    deployment_.version = RUNOFF_VERSION;
    load_engine(std::move(subject.model), native_options(load, load.threads), deployment_,
                std::move(expected));
  }

  void open_behind_worker() {
    // What is assumed about inputs concerns only the worker's first call.
    Progress silence;
    Subject subject = prepare_subject(options_, build_environment({spec_}), silence);
    describe(subject);
    deployment_.signature.find_index_limits(subject.model.graph);
    start_worker(spec_, std::move(subject), fixed_types(deployment_.signature).has_value(),
                 deployment_);
  }

  void describe(const Subject& subject) {
    if (winner_) {
      require_same_model(*winner_, subject);
    }
    std::ranges::copy(subject.files.warnings, std::back_inserter(deployment_.warnings));
    const std::vector<ValueInfo>& inputs =
        (deployment_.signature = Signature::of(subject.model.graph)).inputs;
    const auto predictor = std::make_shared<Predictor>(
        resolve_processing(subject.model, subject.source.settings), inputs);
    deployment_.predict = std::bind_front(&Predictor::predict, predictor);
    deployment_.predict_row = std::bind_front(&Predictor::predict_row, predictor);
  }

  LoadOptions load_options(const Subject& subject) const {
    require_device(spec_);
    const std::string& own = subject.survey.precision;
    LoadOptions load{
        .model = subject.files.onnx,
        .device = spec_.device,
        .precision = spec_.precision.empty() ? own : spec_.precision,
        .threads = spec_.threads ? *spec_.threads : os::describe_machine().default_threads(),
        .fixed_shapes = winner_ && winner_->fixed_shapes,
        .options = spec_.options};
    require_precision(spec_, own);
    if (winner_ && winner_->throughput_threads) {
      load.threads = *winner_->throughput_threads;
      load.instances = winner_->instances;
      load.throughput_mode = true;
    }
    const std::vector<ValueInfo>& inputs = deployment_.signature.inputs;
    std::vector<std::string> assumptions;
    const std::vector<Shape> shapes =
        winner_ ? complete_shapes(apply_shapes(inputs, subject.source.shapes), assumptions)
                : std::vector<Shape>(inputs.size());
    load.inputs = input_signatures(inputs, shapes);
    std::ranges::transform(deployment_.signature.outputs, std::back_inserter(load.outputs),
                           &ValueInfo::name);
    return load;
  }

  const OpenRequest& request_;
  Deployment deployment_;
  Notes notes_;
  SubjectOptions options_;
  std::optional<Winner> winner_;
  RuntimeSpec spec_;
};

}  // namespace

Deployment open_deployment(const OpenRequest& request) {
  return Opener(request).open();
}

}  // namespace runoff::api
