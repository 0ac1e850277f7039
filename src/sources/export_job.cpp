#include "sources/export_job.h"

#include <nlohmann/json.hpp>

#include "os/machine.h"
#include "worker/embedded_workers.h"

namespace runoff {
namespace {

using Json = nlohmann::json;

constexpr double tick_s = 1;
constexpr size_t cause_limit = 900;
constexpr size_t last_words_limit = 240;

std::string package_of(const std::string& module) {
  static const std::map<std::string, std::string> renamed = {{"cv2", "opencv-python"},
                                                             {"PIL", "pillow"},
                                                             {"skimage", "scikit-image"},
                                                             {"sklearn", "scikit-learn"},
                                                             {"yaml", "pyyaml"}};
  return renamed.contains(module) ? renamed.at(module) : module;
}

Json job_request(const Origin& origin, const SourceRequest& request, const BuildPlan& plan,
                 const Path& folder) {
  Json json;
  json["kind"] = builder_name(origin.kind);
  json["name"] = origin.name;
  json["part"] = origin.part;
  json["weights"] = request.weights.empty() ? "" : os::absolute_path(request.weights).string();
  json["opset"] = request.opset ? Json(*request.opset) : Json();
  json["folder"] = folder.string();
  json["picture_size"] = plan.picture_size;
  json["varying_pictures"] = plan.varying_pictures;
  json["varying_text"] = plan.varying_text;
  json["without_head"] = plan.without_head;
  json["shapes"] = Json::array();
  for (const ShapeSpec& spec : request.shapes) {
    json["shapes"].push_back({{"name", spec.name}, {"shape", spec.shape}});
  }
  return json;
}

os::Command job_command(const Environment& environment, const Path& scratch) {
  os::Command command = python_worker_command(environment.python, "export", scratch);
  command.variables.merge(worker_variables(os::describe_machine().default_threads()));
  return command;
}

class ExportJob {
 public:
  ExportJob(const Environment& environment, const Path& scratch, Progress& progress)
      : environment_(environment),
        progress_(progress),
        process_(job_command(environment, scratch)) {}

  BuildRecord run(const Json& request) {
    process_.send(request.dump());
    const Json built = next_report();
    if (!built.contains("built")) {
      throw InputError(cause_in(built));
    }
    auto record = built["built"].get<BuildRecord>();
    const Json exported = next_report();
    if (exported.contains("exported")) {
      add_export(exported["exported"], record);
    } else {
      record.export_error = cause_in(exported);
      record.export_crashed = true;
    }
    // By the same means that will check them.
    for (auto& [package, version] : record.dependencies.packages) {
      version = environment_.package_version(package);
    }
    return record;
  }

 private:
  // The next message that is more than a step. The end of the process reads as an error.
  Json next_report() {
    while (true) {
      if (const auto line = process_.receive(tick_s)) {
        Json message = Json::parse(*line);
        if (!message.contains("step")) {
          return message;
        }
        progress_.step(message["step"], std::nullopt);
      } else if (const auto& ending = process_.ending()) {
        return {{"error", text("Python {}{}", *ending, last_words())}};
      } else {
        progress_.tick();
      }
    }
  }

  void add_export(const Json& exported, BuildRecord& record) const {
    record.exporter = exported.at("exporter");
    for (const Json& open : exported.at("open_axes")) {
      record.open_axes.push_back({open.at("value"), open.at("axis"), open.at("name")});
    }
    for (const Json& warning : exported.at("warnings")) {
      record.warnings.push_back(warning);
    }
    if (record.exporter.empty()) {
      record.export_error = cause_in(exported);
    }
    if (const std::string module = exported.at("missing_module"); !module.empty()) {
      record.dependencies.packages.try_emplace(package_of(module));
    }
  }

  std::string cause_in(const Json& failure) const {
    const std::string module = failure.value("missing_module", "");
    if (module.empty()) {
      return one_line(failure.at("error").get<std::string>(), cause_limit);
    }
    return text("Python finds no module {}; if it is a package, run `{} -m pip install {}`", module,
                environment_.python.string(),
                module == "onnx"      ? "onnx onnxscript"
                : module == "tf2onnx" ? "tf2onnx tensorflow"
                                      : package_of(module));
  }

  std::string last_words() const {
    const std::string output = trim(process_.output_tail());
    const std::string last = one_line(output.substr(output.rfind('\n') + 1), last_words_limit);
    return last.empty() ? "" : "; its last output: " + last;
  }

  const Environment& environment_;
  Progress& progress_;
  os::Process process_;
};

}  // namespace

std::string builder_name(SourceKind kind) {
  static const std::map<SourceKind, std::string> names = {
      {SourceKind::tensorflow, "tensorflow"},
      {SourceKind::litert, "litert"},
      {SourceKind::pt2, "pt2"},
      {SourceKind::torchscript, "torchscript"},
      {SourceKind::function, "function"},
      {SourceKind::ultralytics, "ultralytics"},
      {SourceKind::timm, "timm"},
      {SourceKind::torchvision, "torchvision"},
      {SourceKind::transformers, "transformers"}};
  return names.at(kind);
}

Build run_export_job(const Origin& origin, const SourceRequest& request, const BuildPlan& plan,
                     const Environment& environment, const Path& scratch, Progress& progress) {
  const Path folder = scratch / "build";
  std::filesystem::create_directory(folder);
  progress.step(form_of(origin.kind) == Form::torch ? "starting PyTorch" : "starting Python",
                std::nullopt);
  try {
    ExportJob job(environment, scratch, progress);
    return {folder, job.run(job_request(origin, request, plan, folder))};
  } catch (const Json::exception& error) {
    throw InputError("cannot exchange its details with Python ({}); paths and names must be UTF-8",
                     one_line(error.what(), last_words_limit));
  }
}

}  // namespace runoff
