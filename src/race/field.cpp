#include "race/field.h"

#include <algorithm>
#include <utility>

#include "base/precision.h"
#include "formats/onnx.h"
#include "os/environment.h"
#include "runtimes/catalog.h"

namespace runoff {
namespace {

constexpr double bytes_per_mb = 1e6;

std::vector<InputSignature> signatures_of(const Workload& workload) {
  std::vector<InputSignature> signatures;
  for (size_t index = 0; index < workload.inputs.size(); ++index) {
    const ValueInfo& input = workload.inputs[index];
    signatures.push_back({input.name, workload.samples[0][index].tensor.type(), {}});
    for (const Dimension& dimension : input.dimensions.value_or(std::vector<Dimension>())) {
      signatures.back().dimension_names.push_back(dimension.known() ? "" : dimension.name);
    }
  }
  return signatures;
}

Path file_for(const RuntimeFacts& runtime, const ModelFiles& files) {
  if (runtime.needs_torch_form) {
    if (!files.torch) {
      throw UnavailableError("needs the PyTorch form of the model: pass a .pt2 file or timm:NAME");
    }
    return files.torch->file;
  }
  if (files.onnx.empty()) {
    throw UnavailableError("needs the ONNX form of the model, and the export failed");
  }
  return files.onnx;
}

const Precision& known_precision(const std::string& name) {
  const Precision* precision = find_precision(name);
  if (precision == nullptr) {
    throw Error("the worker reports the unknown precision \"{}\"", one_line(name, 20));
  }
  return *precision;
}

}  // namespace

LiveWorker::LiveWorker(const Entry& entry, std::optional<double> timeout_s, Path output_file,
                       Progress& progress)
    : started_s_(os::now_s()),
      worker_(entry.launch.command, timeout_s, progress),
      output_file_(std::move(output_file)) {
  const double greeted_s = os::now_s();
  effect_ = worker_.load(entry.load);
  cold_start_ = {(greeted_s - started_s_) * 1e3, (os::now_s() - greeted_s) * 1e3, 0};
  if (lower(effect_.device) != entry.load.device) {
    throw UnavailableError("device {} was asked for, but the worker runs on {}", entry.load.device,
                           one_line(effect_.device, 40));
  }
  worker_.process().suspend();
}

void LiveWorker::make_first_calls(const std::vector<PlacedSample>& samples,
                                  const std::vector<size_t>& shapes) {
  resume();
  worker_.bind(samples);
  for (const size_t sample : shapes) {
    const SliceTimes times = worker_.time({.first = static_cast<int64_t>(sample)});
    (sample == 0 ? cold_start_.first_call_ms : other_first_calls_ms_.emplace_back()) =
        static_cast<double>(times.samples_ns[0]) / 1e6;
  }
  suspend();
}

TensorSet LiveWorker::infer(const PlacedSample& sample) {
  resume();
  TensorSet outputs = worker_.infer(sample, output_file_);
  suspend();
  return outputs;
}

void LiveWorker::describe(Contestant& row) {
  row.version = worker_.version();
  row.precision = effect_.precision;
  row.threads = effect_.threads > 0 ? effect_.threads : row.threads;
  row.flush_denormals = effect_.flush_denormals;
  row.settings = effect_.settings;
  // A library's row does not count runoff itself, which only hosts it.
  const bool hosted = find_runtime(row.runtime).host == Host::library;
  row.disk_mb = 0;
  for (const Path& file : worker_.process().loaded_code()) {
    std::error_code error;
    const auto size = static_cast<double>(std::filesystem::file_size(file, error));
    *row.disk_mb += error || (hosted && file == os::own_executable()) ? 0 : size / bytes_per_mb;
  }
}

void LiveWorker::resume() {
  resumed_s_ = os::now_s();
  worker_.process().resume();
}

void LiveWorker::suspend() {
  worker_.process().suspend();
  running_s_ += os::now_s() - resumed_s_;
}

SliceTimes LiveWorker::time(const SliceRequest& request) {
  return worker_.time(request);
}

void LiveWorker::record(Heat& heat) {
  const double cpu_s = worker_.process().cpu_time_s();
  heat.cold_start = cold_start_;
  heat.other_first_calls_ms = other_first_calls_ms_;
  heat.peak_rss_mb = static_cast<double>(worker_.process().peak_memory_bytes()) / bytes_per_mb;
  heat.cpus_used = std::max(0.0, cpu_s - std::exchange(cpu_before_s_, cpu_s)) / running_s_;
  running_s_ = 0;
}

Field::Field(const Subject& subject, FieldOptions options, Progress& progress)
    : subject_(subject),
      options_(std::move(options)),
      progress_(progress),
      distinct_shapes_(subject.workload.distinct_shapes()) {
  TensorWriter writer(scratch() / "inputs");
  for (const TensorSet& sample : subject.workload.samples) {
    samples_.push_back(writer.append(sample));
  }
}

Contestant Field::new_row(const RuntimeSpec& spec) const {
  return {.name = spec.name,
          .runtime = spec.runtime,
          .device = spec.device,
          .precision = spec.precision.empty() ? subject_.survey.precision : spec.precision,
          .threads = spec.threads.value_or(options_.threads),
          .reason = "it was not checked",
          .model = spec.model,
          .options = spec.options};
}

Entry Field::enter(const RuntimeSpec& spec, Contestant& row) {
  const RuntimeFacts& runtime = find_runtime(spec.runtime);
  Entry entry{.spec = spec, .model_precision = subject_.survey.precision};
  ModelFiles files = subject_.files;
  if (!spec.model.empty()) {
    files = resolve_source(
        {.name = spec.model, .shapes = subject_.source.shapes, .env = subject_.source.env},
        progress_);
    entry.model_precision =
        files.onnx.empty() ? files.torch->precision : survey_model(read_onnx(files.onnx)).precision;
    row.model_sha256 = files.onnx.empty() ? files.torch->sha256 : os::file_sha256(files.onnx);
  }
  entry.load = {.model = file_for(runtime, files),
                .device = spec.device,
                .precision = spec.precision.empty() ? entry.model_precision : spec.precision,
                .threads = row.threads,
                .fixed_shapes = subject_.workload.can_fix_shapes(),
                .options = spec.options,
                .inputs = signatures_of(subject_.workload)};
  for (const ValueInfo& output : subject_.workload.outputs) {
    entry.load.outputs.push_back(output.name);
  }
  entry.launch = find_launch(spec, row.threads, scratch());
  row.location = entry.launch.location.string();
  const std::string& asked = entry.load.precision;
  if (!runtime.converts_precision && asked != "default" && asked != entry.model_precision) {
    throw UnavailableError(
        "{} computes in the model's own {}; for {}, give a converted file with model=",
        spec.runtime, entry.model_precision, asked);
  }
  return entry;
}

// A row is labelled with the lower of what its file holds and what its runtime computes in.
void Field::settle_precision(const Entry& entry, Contestant& row) const {
  const Precision* stored = &known_precision(entry.model_precision);
  const Precision* effective =
      std::max(stored, row.precision.empty() ? stored : &known_precision(row.precision));
  row.precision = effective->name;
  const std::string& asked = entry.spec.precision;
  if (!asked.empty() && asked != "default" && asked != row.precision) {
    throw UnavailableError("{} was asked for, but here it computes in {}", asked, row.precision);
  }
  const Precision* own = &known_precision(subject_.survey.precision);
  const Precision* allowed = find_precision(options_.allowed_precision);
  row.precision_allowed = effective <= own || (allowed != nullptr && effective <= allowed);
  row.parity_limit = std::max(effective, own)->error_limit;
}

std::unique_ptr<LiveWorker> Field::start(const Entry& entry, Contestant& row) {
  auto worker = std::make_unique<LiveWorker>(
      entry, options_.timeout_s, scratch() / text("outputs-{}", ++workers_started_), progress_);
  if (!row.disk_mb) {
    worker->describe(row);
    settle_precision(entry, row);
  }
  return worker;
}

std::unique_ptr<LiveWorker> Field::start_for_timing(const Entry& entry, Contestant& row) {
  std::unique_ptr<LiveWorker> worker = start(entry, row);
  worker->make_first_calls(samples_, distinct_shapes_);
  return worker;
}

void mark_failure(Contestant& row, const Error& error) {
  const bool missing = dynamic_cast<const UnavailableError*>(&error) != nullptr;
  row.status = missing ? Status::unavailable : Status::failed;
  row.reason = error.what();
}

bool speaks_of_an_index(const std::string& message) {
  const std::string words = lower(message);
  return (contains(words, "index") || contains(words, "indices")) &&
         (contains(words, "out of range") || contains(words, "bounds"));
}

std::vector<RuntimeSpec> default_specs() {
  std::vector<RuntimeSpec> specs;
  for (const RuntimeFacts& runtime : runtime_catalog()) {
    if (runtime.host != Host::program) {
      specs.push_back(parse_runtime_spec(std::string(runtime.name)));
    }
  }
  return specs;
}

Path torch_environment(const std::vector<RuntimeSpec>& specs) {
  const auto found = std::ranges::find_if(specs, [](const RuntimeSpec& spec) {
    return find_runtime(spec.runtime).needs_torch_form && !spec.env.empty();
  });
  return found == specs.end() ? Path() : Path(found->env);
}

}  // namespace runoff
