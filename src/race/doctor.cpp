#include "race/doctor.h"

#include <algorithm>

#include "engine/engine.h"
#include "os/cpu.h"
#include "os/environment.h"
#include "os/http.h"
#include "race/cautions.h"
#include "race/field.h"
#include "runtimes/catalog.h"
#include "runtimes/discovery.h"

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

Capability examine_runtime(const RuntimeSpec& spec, const Path& scratch, Progress& progress) {
  const RuntimeFacts& facts = find_runtime(spec.runtime);
  const std::string packages(facts.packages);
  Capability runtime{.name = spec.runtime};
  Launch launch;
  try {
    launch = find_launch(spec, 1, scratch);
  } catch (const UnavailableError&) {
    runtime.detail = "not installed";
    runtime.cure = install_command(packages);
    return runtime;
  }
  progress.step("starting " + spec.runtime, std::nullopt);
  try {
    runtime.version = Worker(launch.command, std::nullopt, progress).version();
  } catch (const Error& error) {
    runtime.detail = error.what();
    runtime.cure = packages.empty() ? "" : install_command("--force-reinstall " + packages);
    return runtime;
  }
  runtime.ready = true;
  runtime.devices = {"cpu"};
  runtime.detail = facts.host == Host::built_in
                       ? "built in; kernels for " + list_in_words(engine::instruction_sets())
                       : prefix_of(launch.location);
  return runtime;
}

// A PyTorch source is built in the environment that has PyTorch, so its packages must be there.
Capability examine_torch_source(const std::string& name, const std::string& package,
                                const std::optional<Environment>& environment) {
  std::vector<std::string> missing;
  for (const std::string& needed :
       std::vector<std::string>{"torch", "onnx", "onnxscript", package}) {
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
  const Path prefix = environment ? environment->python.parent_path().parent_path() : Path();
  return {.name = name,
          .detail = "needs " + list_in_words(missing),
          .cure = install_command(join(missing, " "), prefix)};
}

Capability examine_http(const std::string& name) {
  try {
    os::require_http_client();
    return {.name = name, .ready = true, .detail = "through libcurl"};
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
          examine_torch_source("Ultralytics .pt, .yaml", "ultralytics", torch)};
}

}  // namespace

Checkup examine_machine(Progress& progress) {
  Checkup checkup{.machine = os::describe_machine(),
                  .cpu_features = os::cpu_features(),
                  .sources = examine_sources()};
  const os::TemporaryFolder scratch;
  for (const RuntimeSpec& spec : default_specs()) {
    checkup.runtimes.push_back(examine_runtime(spec, scratch.path(), progress));
  }
  checkup.runtimes.push_back(examine_http("remote"));
  checkup.warnings = machine_cautions(checkup.machine);
  for (const std::string& gpu : checkup.machine.gpus) {
    checkup.warnings.push_back(text("{} is not used: this version races on the CPU only.", gpu));
  }
  checkup.unverified = {
      "ARM CPUs (native's NEON kernels pass their tests under emulation)",
      "remote against Triton or OpenVINO Model Server (it is tested on MLServer)"};
  return checkup;
}

}  // namespace runoff
