#include "serve/serve.h"

#include <algorithm>

#include "os/interrupt.h"
#include "race/field.h"
#include "race/parity.h"
#include "race/winner.h"
#include "runtimes/remote.h"
#include "serve/service.h"

namespace runoff::serve {
namespace {

constexpr std::chrono::milliseconds signal_check_period(20);

// False if the user interrupts first.
template <class Condition>
bool wait_until(Condition condition) {
  try {
    while (!condition()) {
      std::this_thread::sleep_for(signal_check_period);
      os::throw_if_interrupted();
    }
    return true;
  } catch (const Interrupted&) {
    return false;
  }
}

// What is taken over a whole batch, such as its largest value, shows only beside a very different
// request.
TensorSet far_larger(TensorSet request) {
  constexpr float factor = -100;
  for (NamedTensor& input : request) {
    if (is_floating(input.tensor.dtype())) {
      Tensor scaled = input.tensor.cast(DType::float32).clone();
      for (float& value : std::span(scaled.data<float>(), scaled.size())) {
        value *= factor;
      }
      input.tensor = scaled.cast(input.tensor.dtype());
    }
  }
  return request;
}

// Some models mix the rows of a batch, and one caller's answer would then depend on another's
// input.
void require_independent_rows(const ServedModel& model, const Subject& subject, double limit,
                              const Path& scratch, Progress& progress) {
  const auto refuse = [](const std::string& cause) {
    throw InputError("--max-batch cannot apply, because {}; leave it out", cause);
  };
  for (const ValueInfo& input : model.signature.inputs) {
    if (input.dimensions && (input.dimensions->empty() || input.dimensions->at(0).known())) {
      refuse(text("input \"{}\" ({}) has no dynamic batch", input.name, input.describe()));
    }
  }
  if (subject.survey.operators.contains("DynamicQuantizeLinear")) {
    refuse("DynamicQuantizeLinear takes its scale from the whole batch");
  }
  std::vector<TensorSet> requests;
  for (size_t sample = 0; sample < std::max<size_t>(subject.workload.size(), 2); ++sample) {
    requests.push_back(subject.workload.sample(sample % subject.workload.size()).prepared.inputs);
  }
  if (!batch_rows(requests[0])) {
    refuse("the inputs do not share a first axis");
  }
  Instance instance(model, scratch, progress);
  Answers alone;
  for (const TensorSet& request : requests) {
    alone.push_back(instance.infer({&request, 1}).outputs);
  }
  requests.push_back(far_larger(requests[0]));
  std::optional<Answers> together;
  try {
    together = split_outputs(instance.infer(requests).outputs, requests);
  } catch (const Error& error) {
    refuse(text("the model fails on a batch ({})", error.what()));
  }
  if (!together) {
    return refuse("an output does not have a row for each row of the inputs");
  }
  together->pop_back();
  const Judgement judgement =
      judge(*together, alone, {.limit = limit, .choices = trace_choices(subject.model.graph)});
  if (judgement.status == Status::mismatch) {
    refuse(text("a request's answer changes with the others in its batch ({})", judgement.reason));
  }
}

class Launcher {
 public:
  Launcher(ServeOptions options, const Console& console)
      : options_(std::move(options)),
        console_(console),
        token_(token_from_environment(options_.token_variable)) {}

  void run() {
    choose_contestants();
    HttpServer server(options_.http);
    const Subject subject =
        prepare_subject(options_.subject, build_environment(specs_), console_.progress);
    specs_ = specs_.empty() ? default_specs(subject.files) : specs_;
    if (winner_) {
      require_same_model(*winner_, subject);
    }
    for (const std::string& warning : workload_warnings(subject)) {
      console_.progress.note(warning);
    }
    const int share = std::max(machine_.default_threads() / options_.dispatch.instances, 1);
    Field field(subject, {options_.threads.value_or(share), options_.timeout_s}, console_.progress);
    const std::unique_ptr<Service> service = start_first(subject, field, server);
    note_cautions(*service, server);
    console_.announce(text("Serving {} on {} at {}/v2/models/{}", options_.name, description_,
                           server.url(), percent_encoded(options_.name)));
    wait_until([] { return false; });
    drain(server);
  }

 private:
  void choose_contestants() {
    const std::string& source = options_.subject.model;
    std::string known_as = source;
    if (names_winner(source, options_.runtime)) {
      adopt(winner_.emplace(read_winner(source, options_.trust)));
      known_as = winner_->raced_as;
    } else if (!options_.runtime.empty()) {
      specs_ = parse_runtime_specs({options_.runtime});
    }
    if (!specs_.empty() && specs_[0].is_service()) {
      throw InputError(
          "-r names a service, which cannot be served; give a runtime of this machine");
    }
    options_.name = options_.name.empty() ? model_stem(known_as) : options_.name;
    options_.dispatch.instances = options_.instances.value_or(winner_ ? winner_->instances : 1);
  }

  void adopt(const Winner& winner) {
    RuntimeSpec& spec = specs_.emplace_back(winner.spec);
    if (options_.threads || options_.instances) {
      spec.threads.reset();
    }
    adopt_winner(winner, true, options_.subject);
    // Processing is its callers' job.
    options_.subject.raced_settings.clear();
  }

  ServedModel describe(const Subject& subject, const Entry& entry) const {
    const Workload& workload = subject.workload;
    ServedModel model{.name = options_.name,
                      .platform = entry.spec.runtime,

                      .command = entry.launch.command,
                      .load = entry.load,
                      .timeout_s = options_.timeout_s,
                      .warm_up = workload.sample(0).prepared.inputs};
    model.signature.inputs = workload.inputs;
    model.signature.outputs = workload.outputs;
    model.signature.find_index_limits(subject.model.graph);
    model.load.fixed_shapes = true;
    model.load.shares_cores = options_.dispatch.instances > 1;
    for (size_t index = 0; index < model.signature.inputs.size(); ++index) {
      ValueInfo& input = model.signature.inputs[index];
      if (options_.fixed_shapes) {
        input = ValueInfo::of(input.name, entry.load.inputs[index].type);
      }
      if (!input.dimensions || !std::ranges::all_of(*input.dimensions, &Dimension::known)) {
        model.load.fixed_shapes = false;
      }
    }
    return model;
  }

  std::unique_ptr<Service> start(const RuntimeSpec& spec, const Subject& subject, Field& field,
                                 HttpServer& server) {
    console_.progress.step("starting " + spec.name, std::nullopt);
    Contestant row = field.new_row(spec);
    const Entry entry = field.enter(spec, row);
    ServedModel model = describe(subject, entry);
    if (options_.dispatch.max_batch > 1 || !spec.precision.empty()) {
      // It holds the worker to the precision that was asked for, and gives the limit for that.
      field.start(entry, row);
    }
    if (options_.dispatch.max_batch > 1) {
      require_independent_rows(model, subject, row.parity_limit, field.scratch(),
                               console_.progress);
    }
    description_ =
        text("{} ({} of {})", spec.name, counted(options_.dispatch.instances, "instance"),
             counted(entry.load.threads, "thread"));
    const ServiceOptions service{options_.dispatch, token_, field.scratch(), console_.log};
    return std::make_unique<Service>(std::move(model), server, service, console_.progress);
  }

  std::unique_ptr<Service> start_first(const Subject& subject, Field& field, HttpServer& server) {
    std::vector<std::string> reasons;
    for (const RuntimeSpec& spec : specs_) {
      try {
        return start(spec, subject, field, server);
      } catch (const InputError&) {
        throw;
      } catch (const Error& error) {
        reasons.push_back(text("{}: {}", spec.name, error.what()));
      }
    }
    throw Error("the model could not be served:\n  {}", join(reasons, "\n  "));
  }

  void note_cautions(const Service& service, const HttpServer& server) const {
    Progress& progress = console_.progress;
    if (!winner_) {
      progress.note(
          "parity is not checked here; `runoff bench MODEL --json FILE` checks it, and "
          "`runoff serve FILE` serves its winner");
    } else if (const std::string change = changes_since(*winner_, service.effect().version);
               !change.empty()) {
      progress.note(change);
    }
    if (const auto& settings = service.effect().settings; settings.contains("warning")) {
      progress.note(settings.at("warning"));
    }
    if (!server.is_loopback()) {
      progress.note(
          token_.empty()
              ? text("anyone who reaches this address can use it; set {} to demand a token",
                     default_token_variable)
              : "the token travels unencrypted; put a proxy with TLS in front");
    }
  }

  void drain(HttpServer& server) const {
    console_.log("stopping once the requests under way are answered; interrupt again to stop now");
    server.drain();
    const double deadline_s = os::now_s() + options_.drain_s;
    if (!wait_until([&] { return server.connections() == 0 || os::now_s() > deadline_s; })) {
      throw Interrupted();
    }
    os::forget_interrupts();
    if (const size_t left = server.connections(); left > 0) {
      throw Error("{} had no answer after {:g} s; --drain-timeout sets the limit",
                  counted(static_cast<int64_t>(left), "request"), options_.drain_s);
    }
  }

  ServeOptions options_;
  const Console& console_;
  std::string token_;
  os::Machine machine_ = os::describe_machine();
  std::optional<Winner> winner_;
  std::vector<RuntimeSpec> specs_;
  std::string description_;
};

}  // namespace

void serve_model(ServeOptions options, const Console& console) {
  Launcher(std::move(options), console).run();
}

}  // namespace runoff::serve
