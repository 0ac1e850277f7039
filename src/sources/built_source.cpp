#include "sources/built_source.h"

#include "base/sha256.h"
#include "os/environment.h"
#include "runtimes/cache_folder.h"
#include "runtimes/catalog.h"
#include "worker/embedded_workers.h"

namespace runoff {
namespace {

// A hash of several strings that also tells where each ends.
class Fingerprint {
 public:
  void add(std::string_view part) { hash_.update(text("{}:{}", part.size(), part)); }
  std::string finish() { return hash_.finish(); }

 private:
  Sha256 hash_;
};

bool is_saved_program(SourceKind kind) {
  return kind == SourceKind::pt2 || kind == SourceKind::torchscript || form_of(kind) != Form::torch;
}

bool is_self_contained(const Origin& origin) {
  return is_saved_program(origin.kind) ||
         (origin.kind == SourceKind::ultralytics && Path(origin.name).extension() == ".pt");
}

// The contestant finds its Python in the same way, so it can read what is built here.
Environment environment_for(const Origin& origin, const Path& env) {
  if (form_of(origin.kind) != Form::torch) {
    const RuntimeFacts& runtime = find_runtime(builder_name(origin.kind));
    if (std::optional<Environment> environment =
            find_python_with(std::string(runtime.module), env)) {
      return *environment;
    }
    throw InputError("it needs {}, which is not installed{}; run `{}`", runtime.name,
                     env.empty() ? "" : " in " + env.string(),
                     install_command(std::string(runtime.packages), env));
  }
  if (std::optional<Environment> environment = find_python_with("torch", env)) {
    return *environment;
  }
  const bool needs_library = !is_saved_program(origin.kind) && origin.kind != SourceKind::function;
  const std::string library = needs_library ? " " + builder_name(origin.kind) : "";
  throw InputError("it needs PyTorch, which is not installed{}; run `{}`",
                   env.empty() ? "" : " in " + env.string(),
                   install_command("torch onnx onnxscript" + library, env));
}

void check_weights(const Origin& origin, const Path& weights) {
  if (weights.empty()) {
    return;
  }
  if (is_saved_program(origin.kind)) {
    throw InputError("this kind of file holds its own weights; leave out --weights");
  }
  if (!os::is_file(weights)) {
    throw InputError("there is no file {}; check the path after --weights", weights.string());
  }
}

// What is asked for, whichever environment builds it.
std::string request_sha256(const Origin& origin, const SourceRequest& request) {
  Fingerprint print;
  print.add(builder_name(origin.kind));
  const bool is_file = Path(origin.name).is_absolute() &&
                       (os::is_file(origin.name) || origin.kind == SourceKind::tensorflow);
  print.add(is_file ? content_sha256(origin.name) : origin.name);
  print.add(origin.part);
  print.add(request.weights.empty() ? "" : os::file_sha256(request.weights));
  for (const ShapeSpec& spec : request.shapes) {
    print.add(spec.name);
    print.add(shape_text(spec.shape));
  }
  return print.finish();
}

std::string cache_key(const std::string& request_sha256, const Origin& origin,
                      std::optional<int> opset, const BuildPlan& plan,
                      const Environment& environment) {
  Fingerprint print;
  print.add(request_sha256);
  print.add(opset ? std::to_string(*opset) : "");
  print.add(text("{} {} {} {}", shape_text(plan.picture_size), plan.varying_pictures,
                 plan.varying_text, plan.without_head));
  print.add(python_worker_sha256());
  print.add(environment.python.string());
  print.add(os::variable("PYTHONPATH"));
  print.add(os::resolved(environment.python).string());
  for (const char* package : {"torch", "onnx", "onnxscript", "onnx-ir", "tensorflow",
                              "tensorflow-cpu", "keras", "tf2onnx"}) {
    print.add(environment.package_version(package));
  }
  // These find other files by their own place and by the working folder.
  if (origin.kind == SourceKind::function ||
      (origin.kind == SourceKind::ultralytics && !is_self_contained(origin))) {
    print.add(origin.name);
    print.add(std::filesystem::current_path().string());
  }
  return print.finish().substr(0, key_digits);
}

std::vector<ValueInfo> value_infos(const std::vector<BuiltValue>& values,
                                   const std::vector<OpenAxis>& open_axes) {
  std::vector<ValueInfo> infos;
  for (const BuiltValue& value : values) {
    const DType dtype = dtype_from_name(value.dtype).value_or(DType::undefined);
    infos.push_back(ValueInfo::of(value.name, {dtype, value.shape}));
    for (const OpenAxis& open : open_axes) {
      if (open.value == value.name) {
        infos.back().dimensions->at(open.axis).name = open.name;
      }
    }
  }
  return infos;
}

ModelFiles built_files(const Build& build, const std::string& request_sha256) {
  const BuildRecord& record = build.record;
  Fingerprint identity;
  identity.add(request_sha256);
  identity.add(record.weights_sha256);
  for (const auto& [file, hash] : record.dependencies.files) {
    identity.add(hash);
  }
  const Path example = build.folder / built_example_file;
  return {.onnx = record.exporter.empty() ? Path() : build.folder / built_onnx_file,
          .original = Original{.file = build.folder / built_torch_file,
                               .sha256 = identity.finish(),
                               .inputs = value_infos(record.inputs, record.open_axes),
                               .outputs = value_infos(record.outputs, record.open_axes),
                               .precision = record.precision,
                               .example = os::is_file(example) ? example : Path(),
                               .seeded_weights = record.seeded_weights,
                               .exporter = record.exporter,
                               .export_error = record.export_error},
          .warnings = record.warnings,
          .processing = {.settings = record.settings,
                         .tokenizer = os::read_text_or_empty(build.folder / built_tokenizer_file),
                         .warnings = record.processing_warnings}};
}

// TensorFlow and LiteRT read the user's own files.
ModelFiles files_of(const Origin& origin, const Build& build, const std::string& request_sha256) {
  ModelFiles files = built_files(build, request_sha256);
  if (const Form form = form_of(origin.kind); form != Form::torch) {
    files.original->form = form;
    files.original->file = origin.name;
    files.original->sha256 = content_sha256(origin.name);
    const Path litert = form == Form::litert ? Path(origin.name) : build.folder / built_litert_file;
    files.litert = os::is_file(litert) ? litert : Path();
  }
  return files;
}

}  // namespace

ModelFiles resolve_built_source(const Origin& origin, const SourceRequest& request,
                                const BuildPlan& plan, Progress& progress) {
  check_weights(origin, request.weights);
  const Environment environment = environment_for(origin, request.env);
  progress.step("looking for an earlier export", std::nullopt);
  const std::string asked = request_sha256(origin, request);
  const BuildCache cache(cache_key(asked, origin, request.opset, plan, environment), environment);
  if (const std::optional<Build> build = cache.find()) {
    return files_of(origin, *build, asked);
  }
  const os::TemporaryFolder scratch(cache_workshop());
  const Build build = run_export_job(origin, request, plan, environment, scratch.path(), progress);
  // As when a training run saves its next checkpoint.
  if (request_sha256(origin, request) != asked) {
    throw InputError("it or its weights changed during the export; try again on a copy");
  }
  return files_of(origin, cache.store(build), asked);
}

}  // namespace runoff
