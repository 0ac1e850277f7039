#include "race/field.h"

#include <algorithm>

#include "base/precision.h"
#include "race/compile_cache.h"
#include "runtimes/catalog.h"
#include "runtimes/endpoint.h"

namespace runoff {
namespace {

Path file_for(const RuntimeFacts& runtime, const ModelFiles& files) {
  Path file = files.file_in(runtime.form);
  if (!file.empty() || runtime.host == Host::server) {
    return file;
  }
  switch (runtime.form) {
    case Form::torch:
      throw UnavailableError("needs the PyTorch form of the model: pass a .pt2 file or timm:NAME");
    case Form::tensorflow:
      throw UnavailableError("needs a SavedModel or a Keras file: pass one, or give model=");
    case Form::litert:
      throw UnavailableError("needs a .tflite file: pass one, or give model=");
    default:
      throw UnavailableError("needs the ONNX form of the model, and the export failed");
  }
}

std::string identity_of(const ModelFiles& files, Form form) {
  if (form != Form::onnx) {
    // Each build has its own folder, and knows more of what it depends on than the hash does.
    return files.original->sha256 + files.original->file.string();
  }
  std::string hashes = os::file_sha256(files.onnx);
  for (const auto& [location, path] : read_model(files).data_files) {
    hashes += os::file_sha256(path);
  }
  return hashes;
}

void add_shape_ranges(const Workload& workload, std::vector<InputSignature>& inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    InputSignature& input = inputs[index];
    input.min_shape = input.max_shape = input.type.shape;
    for (const std::vector<Shape>& shapes : workload.shapes) {
      for (size_t axis = 0; axis < std::min(shapes[index].size(), input.min_shape.size()); ++axis) {
        input.min_shape[axis] = std::min(input.min_shape[axis], shapes[index][axis]);
        input.max_shape[axis] = std::max(input.max_shape[axis], shapes[index][axis]);
      }
    }
  }
}

// With fixed shapes, a size that is named after an input's is known too.
OutputSignature output_signature(const ValueInfo& output, const LoadOptions& load) {
  OutputSignature signature{output.name, {output.dtype, {}}, output.dimensions.has_value()};
  for (const Dimension& dimension : output.dimensions.value_or(std::vector<Dimension>())) {
    int64_t& size = signature.type.shape.emplace_back(dimension.known() ? dimension.size : -1);
    for (const InputSignature& input : load.inputs) {
      const auto same = std::ranges::find(input.dimension_names, dimension.name);
      if (load.fixed_shapes && !dimension.name.empty() && same != input.dimension_names.end()) {
        size = input.type.shape.at(same - input.dimension_names.begin());
      }
    }
  }
  return signature;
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

ModelFiles Field::own_files(Entry& entry, Contestant& row) {
  const Form form = find_runtime(entry.spec.runtime).form;
  if (const std::optional<Original> original = find_as_it_is(entry.spec.model, form)) {
    // Its worker reads the precision from the file.
    entry.model_precision = "fp32";
    row.model_file = original->file.string();
    row.model_sha256 = original->sha256;
    return {.original = original, .litert = form == Form::litert ? original->file : Path()};
  }
  const bool builds_there = form != Form::onnx && form != Form::torch && !entry.spec.env.empty();
  ModelFiles files =
      resolve_source({.name = entry.spec.model,
                      .shapes = subject_.source.shapes,
                      .env = builds_there ? Path(entry.spec.env) : subject_.source.env,
                      .settings = subject_.source.settings,
                      .for_real_inputs = subject_.source.for_real_inputs},
                     progress_);
  const Model model = read_model(files);
  entry.model_precision = survey_of(files, model).precision;
  for (const auto& [location, path] : model.data_files) {
    row.model_data_sha256[location] = os::file_sha256(path);
  }
  row.model_file = files.onnx.string();
  row.model_sha256 = files.onnx.empty() ? files.original->sha256 : os::file_sha256(files.onnx);
  return files;
}

Entry Field::enter(const RuntimeSpec& spec, Contestant& row) {
  const RuntimeFacts& runtime = find_runtime(spec.runtime);
  Entry entry{.spec = spec, .model_precision = subject_.survey.precision};
  const ModelFiles files = spec.model.empty() ? subject_.files : own_files(entry, row);
  entry.load = {.model = file_for(runtime, files),
                .device = spec.device,
                .precision = spec.precision.empty() ? entry.model_precision : spec.precision,
                .threads = row.threads,
                .fixed_shapes = subject_.workload.can_fix_shapes(),
                .options = spec.options,
                .inputs = input_signatures(subject_.workload.inputs, subject_.workload.shapes[0]),
                .model_precision = entry.model_precision};
  if (!entry.load.fixed_shapes) {
    add_shape_ranges(subject_.workload, entry.load.inputs);
  }
  for (const ValueInfo& output : subject_.workload.outputs) {
    entry.load.outputs.push_back(output.name);
    entry.load.output_types.push_back(output_signature(output, entry.load));
  }
  if (!spec.url.empty()) {
    const Endpoint endpoint = parse_endpoint(spec.url);
    entry.spec.url += endpoint.model_path.empty()
                          ? "/models/" + percent_encoded(model_stem(subject_.source.name))
                          : "";
    entry.load.url = entry.spec.url;
    entry.load.token_variable = spec.token_variable;
  }
  relaunch(entry);
  row.location = entry.launch.location.string();
  require_precision(spec, entry.model_precision);
  if (spec.compiles()) {
    entry.compiled_model = entry.load.model;
    const Path kept = compile_folder(entry, identity_of(files, runtime.form));
    entry.load.cache_folder = kept.empty() ? scratch() / text("compiled-{}", ++files_made_) : kept;
  }
  return entry;
}

void Field::relaunch(Entry& entry) {
  entry.launch = find_launch(entry.spec, entry.load.threads, scratch(), progress_);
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

std::unique_ptr<LiveWorker> Field::start_worker(const Entry& entry) {
  return std::make_unique<LiveWorker>(entry, options_.timeout_s,
                                      scratch() / text("outputs-{}", ++files_made_), progress_);
}

// A worker that has compiled is replaced, since the compiler's memory is not the model's.
std::unique_ptr<LiveWorker> Field::start_from_cache(Entry entry, Contestant& row) {
  // A part of the model, as in a search, must not find the whole one's engine.
  if (entry.load.model != entry.compiled_model) {
    entry.load.cache_folder = scratch() / text("compiled-{}", ++files_made_);
    return start_worker(entry);
  }
  const Path& folder = entry.load.cache_folder;
  std::filesystem::create_directories(folder);
  if (!row.disk_mb) {
    row.compiling_start = stored_compiling_start(folder);
    row.compiled_earlier = row.compiling_start.has_value();
    if (!row.compiled_earlier) {
      progress_.step("compiling for " + row.name, std::nullopt);
    }
  }
  const double start_s = os::now_s();
  std::unique_ptr<LiveWorker> worker;
  try {
    worker = start_worker(entry);
  } catch (const Error&) {
    compiling_s_ += os::now_s() - start_s;
    throw;
  }
  if (!worker->has_compiled()) {
    return worker;
  }
  compiling_s_ += os::now_s() - start_s;
  if (!row.disk_mb) {
    row.compiling_start = worker->cold_start();
    row.compiled_earlier = false;
    store_compiling_start(folder, worker->cold_start());
  }
  worker.reset();
  return start_worker(entry);
}

std::unique_ptr<LiveWorker> Field::start(const Entry& entry, Contestant& row) {
  auto worker =
      entry.load.cache_folder.empty() ? start_worker(entry) : start_from_cache(entry, row);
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
  if (!converts_precision(spec.runtime, spec.device) && !asked.empty() && asked != "default" &&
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
  if (os::is_folder(model)) {
    return os::resolved(model).filename().string();
  }
  if (os::is_file(model) || colon == std::string::npos) {
    return Path(model).stem().string();
  }
  if (const Path script = model.substr(0, colon); script.extension() == ".py") {
    return script.stem().string();
  }
  const Path name = model.substr(colon + 1);
  return (name.extension() == ".onnx" ? name.stem() : name.filename()).string();
}

}  // namespace runoff
