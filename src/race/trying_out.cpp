#include "race/trying_out.h"

#include <algorithm>
#include <array>

#include "engine/engine.h"
#include "os/environment.h"
#include "race/live_worker.h"
#include "runtimes/cuda.h"
#include "runtimes/discovery.h"
#include "training/train.h"
#include "worker/dotnet_worker.h"

namespace runoff {
namespace {

// The environment that a library or an interpreter lies in, which is what `env=` takes.
std::string prefix_of(const Path& file) {
  for (Path folder = file.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (!os::python_in(folder).empty() && !os::site_packages_in(folder).empty()) {
      return "in " + folder.string();
    }
  }
  return file.string();
}

// y = MatMul(x, x) on 2x2 floats. Every protobuf field here has a length of one byte.
std::string squaring_model() {
  const auto number = [](int field, int value) {
    return std::string{static_cast<char>(field * 8), static_cast<char>(value)};
  };
  const auto part = [](int field, const std::string& content) {
    return std::string{static_cast<char>(field * 8 + 2), static_cast<char>(content.size())} +
           content;
  };
  const std::string size = part(1, number(1, 2));
  const std::string type = part(2, part(1, number(1, 1) + part(2, size + size)));
  const std::string node = part(1, "x") + part(1, "x") + part(2, "y") + part(4, "MatMul");
  const std::string graph = part(1, node) + part(2, "square") + part(11, part(1, "x") + type) +
                            part(12, part(1, "y") + type);
  return number(1, 7) + part(7, graph) + part(8, number(2, 13));
}

Ability try_squaring(const std::string& spec, const Path& scratch, Progress& progress) {
  std::array<float, 4> values{1, 2, 3, 4};
  constexpr std::array<float, 4> square{7, 10, 15, 22};
  const TensorType type{DType::float32, {2, 2}};
  const os::TemporaryFolder folder(scratch);
  os::write_atomically(folder.path() / "square.onnx", squaring_model());
  try {
    Entry entry;
    entry.spec = parse_runtime_spec(spec);
    entry.launch = find_launch(entry.spec, 1, scratch, progress);
    entry.load = {.model = folder.path() / "square.onnx",
                  .device = entry.spec.device,
                  .inputs = {{"x", type, {"", ""}}},
                  .outputs = {"y"},
                  .output_types = {{"y", type}}};
    TensorWriter inputs(folder.path() / "inputs");
    const TensorSet outputs = LiveWorker(entry, std::nullopt, folder.path() / "outputs", progress)
                                  .infer(inputs.append({{"x", Tensor::view(type, values.data())}}));
    if (outputs.size() != 1 ||
        !std::ranges::equal(outputs[0].tensor.bytes(), std::as_bytes(std::span(square)))) {
      return {"no", "a tiny model gave a wrong answer"};
    }
    return {"yes"};
  } catch (const Error& error) {
    return {"no", error.what()};
  }
}

Ability try_training(const Path& scratch) {
  const std::vector<float> x{0, 1, 2, 3, 4, 5, 6, 7};
  const Tensor column = Tensor::of(DType::float32, {std::ssize(x), 1}, x);
  const os::TemporaryFolder folder(scratch);
  Progress quiet;
  try {
    const training::TrainingRecord record = training::train({.inputs = column,
                                                             .targets = column,
                                                             .goal = training::Goal::regression,
                                                             .validation = 0,
                                                             .hidden = Shape(),
                                                             .learning_rate = 0.1,
                                                             .epochs = 200,
                                                             .threads = 1,
                                                             .output = folder.path() / "line.onnx"},
                                                            quiet, {});
    return record.epochs.back().loss < 1e-3 ? Ability{"yes"}
                                            : Ability{"no", "it did not learn a straight line"};
  } catch (const Error& error) {
    return {"no", error.what()};
  }
}

// The wheel says so in a Python file beside the library.
std::string cuda_of_onnxruntime(const Path& library) {
  const std::string facts =
      os::read_text_or_empty(library.parent_path() / "build_and_package_info.py");
  const size_t start = facts.find("cuda_version = '");
  return start == std::string::npos ? "" : split(facts.substr(start), '\'')[1];
}

void try_onnx_devices(const RuntimeFacts& facts, Capability& runtime, const Path& scratch,
                      Progress& progress) {
  std::map<std::string, Ability>& abilities = runtime.findings.abilities;
  for (const std::string& device : split(facts.devices, ' ')) {
    const Ability ability =
        facts.host == Host::dotnet && device == "cuda" && !cuda::has_gpu()
            ? Ability{"no", "there is no NVIDIA GPU"}
            : try_squaring(text("{},device={}", facts.name, device), scratch, progress);
    const char* key = device == "cpu" ? "cpu_inference" : "gpu_inference";
    abilities.try_emplace(key, ability);
    if (ability.state == "yes") {
      abilities[key] = ability;
      runtime.devices.push_back(device);
    }
  }
  abilities["training"] =
      facts.name == "native"
          ? try_training(scratch)
          : Ability{"no", facts.name == "openvino" ? "" : "its standard packages only infer"};
}

void note_devices(Capability& runtime) {
  for (const auto& [key, device] :
       {std::pair("cpu_inference", "cpu"), std::pair("gpu_inference", "cuda")}) {
    const auto found = runtime.findings.abilities.find(key);
    if (found != runtime.findings.abilities.end() && found->second.state == "yes") {
      runtime.devices.emplace_back(device);
    }
  }
}

}  // namespace

Capability try_runtime(const RuntimeFacts& facts, bool thorough, const Path& scratch,
                       Progress& progress) {
  const std::string packages(facts.packages);
  Capability runtime{.name = std::string(facts.name)};
  if (facts.host == Host::dotnet && !thorough && !find_dotnet().empty()) {
    runtime.untried = true;
    runtime.detail = "needs packages from NuGet; --all tries it";
    return runtime;
  }
  Launch launch;
  try {
    launch = find_launch(parse_runtime_spec(runtime.name), 1, scratch, progress);
  } catch (const UnavailableError& error) {
    runtime.detail = packages.empty() ? error.what() : "not installed";
    runtime.cure = packages.empty() ? "" : install_command(packages);
    runtime.cure_without_python = archive_cure(facts);
    return runtime;
  }
  progress.step("trying " + runtime.name, std::nullopt);
  try {
    Worker worker(launch.command, std::nullopt, progress);
    runtime.version = worker.version();
    if (worker.offers("probe")) {
      runtime.findings = worker.probe(thorough);
      note_devices(runtime);
    } else {
      try_onnx_devices(facts, runtime, scratch, progress);
    }
  } catch (const Error& error) {
    runtime.detail = error.what();
    runtime.cure = packages.empty() ? "" : install_command("--force-reinstall " + packages);
    return runtime;
  }
  if (const std::string cuda = cuda_of_onnxruntime(launch.location); !cuda.empty()) {
    runtime.findings.versions["cuda"] = cuda;
  }
  runtime.ready = true;
  runtime.detail = facts.host == Host::built_in
                       ? "kernels: " + join(engine::instruction_sets(), ", ")
                       : prefix_of(launch.location);
  return runtime;
}

}  // namespace runoff
