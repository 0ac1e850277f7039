#include "race/doctor.h"

#include <algorithm>

#include "os/cpu.h"
#include "os/environment.h"
#include "os/http.h"
#include "race/cautions.h"
#include "race/clashes.h"
#include "race/trying_out.h"
#include "runtimes/gpu_monitor.h"

namespace runoff {
namespace {

std::vector<std::string> tested_devices(const RuntimeFacts& runtime) {
  const bool has_run = runtime.host != Host::dotnet && runtime.name != "tensorrt";
  const bool is_real = !os::is_windows && contains(os::describe_machine().architecture, "x86");
  return has_run && is_real ? std::vector<std::string>{"cpu"} : std::vector<std::string>{};
}

Capability examine_conversion() {
  const std::optional<Environment> environment = find_python_with("tensorflow");
  const char* name = "SavedModel, Keras, .tflite as ONNX";
  const std::string version = environment ? environment->package_version("tf2onnx") : "";
  if (!version.empty()) {
    return {.name = name, .ready = true, .version = version, .detail = "through tf2onnx"};
  }
  return {.name = name, .detail = "needs tensorflow and tf2onnx"};
}

void add_clashes(Checkup& checkup) {
  std::vector<std::string>& warnings = checkup.warnings;
  const auto driver = checkup.gpu.find("gpu_driver_cuda");
  std::vector<std::string> clashes =
      version_clashes(checkup.runtimes, driver == checkup.gpu.end() ? "" : driver->second);
  for (const char* module : {"onnxruntime", "torch", "tensorflow", "tensorrt"}) {
    if (const auto environment = find_python_with(module)) {
      std::ranges::copy(package_clashes(*environment), std::back_inserter(clashes));
    }
  }
  std::ranges::copy_if(clashes, std::back_inserter(warnings), [&](const std::string& clash) {
    return std::ranges::count(warnings, clash) == 0;
  });
}

// A PyTorch source is built in the environment that has PyTorch, so its packages must be there.
Capability examine_torch_source(const std::string& name, const std::string& package,
                                const std::optional<Environment>& environment) {
  // Before 2.5 it exports only by tracing, which needs no onnxscript.
  const std::vector<std::string> release =
      split(environment ? environment->package_version("torch") : "", '.');
  const bool only_traces = release.size() > 1 && std::pair(parse_integer(release[0]).value_or(0),
                                                           parse_integer(release[1]).value_or(0)) <
                                                     std::pair<int64_t, int64_t>(2, 5);
  std::vector<std::string> missing;
  for (const std::string& needed :
       std::vector<std::string>{"torch", "onnx", only_traces ? "onnx" : "onnxscript", package}) {
    if ((!environment || environment->package_version(needed).empty()) &&
        std::ranges::count(missing, needed) == 0) {
      missing.push_back(needed);
    }
  }
  if (environment && missing.empty()) {
    return {.name = name,
            .ready = true,
            .version = environment->package_version(package),
            .detail = "through " + package};
  }
  const Path prefix = environment ? environment->prefix() : Path();
  return {.name = name,
          .detail = "needs " + list_in_words(missing),
          .cure = install_command(join(missing, " "), prefix)};
}

Capability examine_http(const std::string& name) {
  try {
    os::require_http_client();
    return {.name = name,
            .ready = true,
            .detail = os::is_windows ? "through WinHTTP" : "through libcurl"};
  } catch (const UnavailableError&) {
    return {.name = name, .detail = "needs libcurl", .cure = "sudo apt-get install libcurl4"};
  }
}

std::vector<Capability> examine_sources() {
  const std::optional<Environment> torch = find_python_with("torch");
  return {{.name = ".onnx", .ready = true, .detail = "built in"},
          examine_http("hf: ONNX files"),
          examine_torch_source(".pt2, TorchScript, file.py:f", "torch", torch),
          examine_torch_source("timm:", "timm", torch),
          examine_torch_source("torchvision:", "torchvision", torch),
          examine_torch_source("hf: transformers models", "transformers", torch),
          examine_torch_source("Ultralytics .pt, .yaml", "ultralytics", torch),
          examine_conversion()};
}

}  // namespace

Checkup examine_machine(bool thorough, Progress& progress) {
  Checkup checkup{.machine = os::describe_machine(),
                  .cpu_features = os::cpu_features(),
                  .sources = examine_sources()};
  const os::TemporaryFolder scratch;
  for (const RuntimeFacts& runtime : runtime_catalog()) {
    if (runtime.can_be_found()) {
      checkup.runtimes.push_back(try_runtime(runtime, thorough, scratch.path(), progress));
      checkup.runtimes.back().tested_on = tested_devices(runtime);
    }
  }
  checkup.runtimes.push_back(examine_http("remote"));
  checkup.warnings = machine_cautions(checkup.machine);
  try {
    checkup.gpu = GpuMonitor(0).facts();
  } catch (const Error& error) {
    if (!checkup.machine.gpus.empty()) {
      checkup.warnings.push_back(
          text("{} cannot be used: {}.", checkup.machine.gpus[0], error.what()));
    }
  }
  add_clashes(checkup);
  if (checkup.machine.wsl) {
    checkup.warnings.emplace_back(
        "On Windows itself, TensorFlow has no GPU after 2.10, and torch.compile on a GPU needs "
        "triton-windows.");
  }
  checkup.unverified = {
      "every row on a GPU or an NPU, tensorrt among them (CUDA is tested on a simulated device)",
      "native's CUDA kernels (they are tested on a stand-in for the driver)",
      "mlnet and onnxruntime-csharp (their worker is tested as native,via=dotnet)",
      "Windows (it is tested under Wine)",
      "ARM CPUs and boards (they are tested under emulation)",
      "remote against Triton or OpenVINO Model Server (it is tested on MLServer)"};
  return checkup;
}

}  // namespace runoff
