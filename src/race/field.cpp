#include "race/field.h"

#include <algorithm>

#include "base/precision.h"
#include "runtimes/catalog.h"
#include "runtimes/endpoint.h"

namespace runoff {
namespace {

Path file_for(const RuntimeFacts& runtime, const ModelFiles& files) {
  if (runtime.needs_torch_form) {
    if (!files.torch) {
      throw UnavailableError("needs the PyTorch form of the model: pass a .pt2 file or timm:NAME");
    }
    return files.torch->file;
  }
  if (files.onnx.empty() && runtime.host != Host::server) {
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

Field::Field(const Subject& subject, FieldOptions options, Progress& progress)
    : subject_(subject), options_(std::move(options)), progress_(progress) {}

std::unique_ptr<Stock> Field::stock(std::span<const size_t> indices, StockSize size) {
  return std::make_unique<Stock>(workload(),
                                 indices.first(stock_capacity(workload(), indices, size)),
                                 scratch() / text("inputs-{}", ++files_made_));
}

Contestant Field::new_row(const RuntimeSpec& spec) const {
  return {.name = spec.name,
          .runtime = spec.runtime,
          .device = spec.device,
          .precision = spec.precision.empty() ? subject_.survey.precision : spec.precision,
          .threads = spec.threads.value_or(options_.threads),
          .reason = "it was not checked",
          .is_service = spec.is_service(),
          .model = spec.model,
          .options = spec.options};
}

Entry Field::enter(const RuntimeSpec& spec, Contestant& row) {
  const RuntimeFacts& runtime = find_runtime(spec.runtime);
  Entry entry{.spec = spec, .model_precision = subject_.survey.precision};
  ModelFiles files = subject_.files;
  if (!spec.model.empty()) {
    files = resolve_source({.name = spec.model,
                            .shapes = subject_.source.shapes,
                            .env = subject_.source.env,
                            .settings = subject_.source.settings,
                            .for_real_inputs = subject_.source.for_real_inputs},
                           progress_);
    const Model model = read_model(files);
    entry.model_precision =
        files.onnx.empty() ? files.torch->precision : survey_model(model).precision;
    for (const auto& [location, path] : model.data_files) {
      row.model_data_sha256[location] = os::file_sha256(path);
    }
    row.model_file = files.onnx.string();
    row.model_sha256 = files.onnx.empty() ? files.torch->sha256 : os::file_sha256(files.onnx);
  }
  entry.load = {.model = file_for(runtime, files),
                .device = spec.device,
                .precision = spec.precision.empty() ? entry.model_precision : spec.precision,
                .threads = row.threads,
                .fixed_shapes = subject_.workload.can_fix_shapes(),
                .options = spec.options,
                .inputs = input_signatures(subject_.workload.inputs, subject_.workload.shapes[0])};
  for (const ValueInfo& output : subject_.workload.outputs) {
    entry.load.outputs.push_back(output.name);
  }
  if (!spec.url.empty()) {
    const Endpoint endpoint = parse_endpoint(spec.url);
    entry.spec.url += endpoint.model_path.empty()
                          ? "/models/" + percent_encoded(model_stem(subject_.source.name))
                          : "";
    entry.load.url = entry.spec.url;
    entry.load.token_variable = spec.token_variable;
  }
  entry.launch = find_launch(entry.spec, row.threads, scratch());
  row.location = entry.launch.location.string();
  require_precision(spec, entry.model_precision);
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
      entry, options_.timeout_s, scratch() / text("outputs-{}", ++files_made_), progress_);
  if (!row.disk_mb) {
    worker->describe(row);
    settle_precision(entry, row);
  }
  return worker;
}

std::vector<InputSignature> input_signatures(const std::vector<ValueInfo>& inputs,
                                             const std::vector<Shape>& shapes) {
  std::vector<InputSignature> signatures;
  for (const ValueInfo& input : inputs) {
    signatures.push_back({input.name, {input.dtype, shapes[signatures.size()]}, {}});
    for (const Dimension& dimension : input.dimensions.value_or(std::vector<Dimension>())) {
      signatures.back().dimension_names.push_back(dimension.known() ? "" : dimension.name);
    }
  }
  return signatures;
}

void require_precision(const RuntimeSpec& spec, const std::string& model_precision) {
  const std::string& asked = spec.precision;
  if (!find_runtime(spec.runtime).converts_precision && !asked.empty() && asked != "default" &&
      asked != model_precision) {
    throw UnavailableError(
        "{} computes in the model's own {}; for {}, give a converted file with model=",
        spec.runtime, model_precision, asked);
  }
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

std::string model_stem(const std::string& model) {
  const size_t colon = model.rfind(':');
  if (os::is_file(model) || colon == std::string::npos) {
    return Path(model).stem().string();
  }
  if (const Path script = model.substr(0, colon); script.extension() == ".py") {
    return script.stem().string();
  }
  const Path name = model.substr(colon + 1);
  return (name.extension() == ".onnx" ? name.stem() : name.filename()).string();
}

std::vector<RuntimeSpec> default_specs() {
  std::vector<RuntimeSpec> specs;
  for (const RuntimeFacts& runtime : runtime_catalog()) {
    if (runtime.can_be_found()) {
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
