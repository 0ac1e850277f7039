#include "race/predict.h"

#include <algorithm>
#include <numeric>

#include "race/field.h"

namespace runoff {
namespace {

constexpr size_t most_stocked_samples = 256;

class Predictor {
 public:
  Predictor(Field& field, const RuntimeSpec& spec, Progress& progress)
      : field_(field), progress_(progress), row_(field.new_row(spec)) {
    progress_.step("starting " + spec.name, std::nullopt);
    entry_ = field.enter(spec, row_);
    worker_ = field.start(entry_, row_);
  }

  const std::string& version() const { return row_.version; }

  void run(size_t count, const Consumer& consume) {
    std::vector<size_t> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    const double start_s = os::now_s();
    progress_.step("running", std::nullopt);
    for (size_t done = 0; done < count;) {
      const auto stock =
          field_.stock(std::span(indices).subspan(done), {.most = most_stocked_samples});
      for (size_t sample = 0; sample < stock->size(); ++sample) {
        consume(stock->samples()[sample], infer(stock->placed()[sample]));
        const double sample_s = (os::now_s() - start_s) / static_cast<double>(++done);
        progress_.step(text("ran {} of {} samples", done, count),
                       sample_s * static_cast<double>(count - done));
      }
      if (done < count && !worker_->release(*stock)) {
        worker_ = field_.start(entry_, row_);
      }
    }
  }

 private:
  // Another runtime is not tried after a failed call: it might accept a bad input silently.
  TensorSet infer(const PlacedSample& sample) {
    try {
      return worker_->infer(sample);
    } catch (const Error& error) {
      if (speaks_of_an_index(error.what())) {
        throw InputError("{} refuses the input: {}", row_.name, error.what());
      }
      throw Error("{} failed: {}", row_.name, error.what());
    }
  }

  Field& field_;
  Progress& progress_;
  Contestant row_;
  Entry entry_;
  std::unique_ptr<LiveWorker> worker_;
};

Tensor join_output(const std::string& name, const std::vector<TensorSet>& samples) {
  std::vector<Tensor> parts;
  for (const TensorSet& outputs : samples) {
    const Tensor* part = find_tensor(outputs, name);
    if (part == nullptr) {
      throw Error("output \"{}\" is missing for some samples", name);
    }
    parts.push_back(part->shape().empty() ? part->reshaped({1}) : *part);
  }
  TensorType whole = parts[0].type();
  whole.shape[0] = 0;
  for (const Tensor& part : parts) {
    if (part.dtype() != whole.dtype || !std::equal(part.shape().begin() + 1, part.shape().end(),
                                                   whole.shape.begin() + 1, whole.shape.end())) {
      throw InputError(
          "output \"{}\" is {} for one sample and {} for another, which one array cannot "
          "hold; run each shape apart",
          name, shape_text(parts[0].shape()), shape_text(part.shape()));
    }
    whole.shape[0] += part.shape()[0];
  }
  Tensor joined(whole.dtype, whole.shape);
  std::byte* next = joined.data();
  for (const Tensor& part : parts) {
    next = copy_bytes(part.bytes(), next);
  }
  return joined;
}

std::vector<RuntimeSpec> named_specs(const PredictOptions& options) {
  if (options.winner) {
    RuntimeSpec spec = options.winner->spec;
    spec.threads = options.threads ? options.threads : spec.threads;
    return {spec};
  }
  return options.runtime.empty() ? std::vector<RuntimeSpec>()
                                 : parse_runtime_specs({options.runtime});
}

}  // namespace

Subject prepare_prediction(PredictOptions& options, Progress& progress) {
  if (names_winner(options.subject.model, options.runtime)) {
    options.winner = read_winner(options.subject.model, options.trust);
    adopt_winner(*options.winner, options.subject.inputs.empty(), options.subject);
  }
  Subject subject =
      prepare_subject(options.subject, build_environment(named_specs(options)), progress);
  if (options.winner) {
    require_same_model(*options.winner, subject);
  }
  if (!subject.workload.has_data) {
    progress.note("no --input was given, so the input is synthetic");
  }
  for (const std::string& warning : workload_warnings(subject)) {
    progress.note(warning);
  }
  return subject;
}

void predict(const Subject& subject, const PredictOptions& options, const Consumer& consume,
             Progress& progress) {
  const int threads = options.threads.value_or(os::describe_machine().default_threads());
  Field field(subject, {threads, options.timeout_s}, progress);
  std::vector<std::string> reasons;
  const std::vector<RuntimeSpec> named = named_specs(options);
  for (const RuntimeSpec& spec : named.empty() ? default_specs(subject.files) : named) {
    std::optional<Predictor> predictor;
    try {
      predictor.emplace(field, spec, progress);
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      reasons.push_back(text("{}: {}", spec.name, error.what()));
      continue;
    }
    if (options.winner) {
      const std::string change = changes_since(*options.winner, predictor->version());
      progress.note(
          text("running on the winner, {}{}", spec.name, change.empty() ? "" : "; " + change));
    } else if (options.runtime.empty()) {
      progress.note(text("running on {}; -r chooses another runtime", spec.name));
    }
    return predictor->run(subject.workload.has_data ? subject.workload.size() : 1, consume);
  }
  throw Error("the model could not be run:\n  {}", join(reasons, "\n  "));
}

TensorSet join_samples(const std::vector<TensorSet>& samples) {
  TensorSet joined = samples.at(0);
  for (NamedTensor& output : joined) {
    output.tensor = samples.size() == 1 ? output.tensor : join_output(output.name, samples);
  }
  return joined;
}

}  // namespace runoff
