#include "race/predict.h"

#include <algorithm>

#include "race/field.h"

namespace runoff {
namespace {

std::vector<TensorSet> run_samples(LiveWorker& worker, const Field& field, Progress& progress) {
  std::vector<TensorSet> outputs;
  const double start_s = os::now_s();
  progress.step("running", std::nullopt);
  for (const PlacedSample& sample : field.samples()) {
    outputs.push_back(worker.infer(sample));
    const auto done = static_cast<double>(outputs.size());
    const double left = static_cast<double>(field.samples().size()) - done;
    progress.step(text("ran {} of {} samples", outputs.size(), field.samples().size()),
                  (os::now_s() - start_s) / done * left);
  }
  return outputs;
}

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
    next = std::ranges::copy(part.bytes(), next).out;
  }
  return joined;
}

}  // namespace

std::vector<TensorSet> predict(const PredictOptions& options, Progress& progress) {
  const std::vector<RuntimeSpec> specs =
      options.runtime.empty() ? default_specs() : parse_runtime_specs({options.runtime});
  Subject subject = prepare_subject(options.subject, torch_environment(specs), progress);
  if (options.subject.inputs.empty()) {
    subject.workload.samples.resize(1);
    progress.note("no --input was given, so the input is synthetic");
  }
  for (const std::string& warning : workload_warnings(subject)) {
    progress.note(warning);
  }
  const int threads = options.threads.value_or(os::describe_machine().default_threads());
  Field field(subject, {threads, options.timeout_s}, progress);
  std::vector<std::string> reasons;
  for (const RuntimeSpec& spec : specs) {
    Contestant row = field.new_row(spec);
    std::unique_ptr<LiveWorker> worker;
    try {
      progress.step("starting " + spec.name, std::nullopt);
      worker = field.start(field.enter(spec, row), row);
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      reasons.push_back(text("{}: {}", spec.name, error.what()));
      continue;
    }
    if (options.runtime.empty()) {
      progress.note(text("running on {}; -r chooses another runtime", spec.name));
    }
    // Another runtime is not tried after a failed call: it might accept a bad input silently.
    try {
      return run_samples(*worker, field, progress);
    } catch (const Error& error) {
      if (speaks_of_an_index(error.what())) {
        throw InputError("{} refuses the input: {}", spec.name, error.what());
      }
      throw Error("{} failed: {}", spec.name, error.what());
    }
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
