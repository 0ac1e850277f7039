#include "worker/launch.h"

#include "os/environment.h"
#include "os/library.h"
#include "runtimes/catalog.h"
#include "runtimes/cuda.h"
#include "runtimes/device.h"
#include "runtimes/discovery.h"
#include "worker/dotnet_worker.h"
#include "worker/embedded_workers.h"

namespace runoff {
namespace {

[[noreturn]] void not_installed(const RuntimeFacts& facts, const std::string& env) {
  const std::string archive = archive_cure(facts);
  throw UnavailableError("not installed{}; run `{}`{}", env.empty() ? "" : " in " + env,
                         install_command(std::string(facts.packages), env),
                         archive.empty() ? "" : ", or " + archive);
}

// Beside the program in a build, under its prefix, or in the Python package.
Path find_own_library() {
  const Path folder = os::own_executable().parent_path();
  const Path prefix = folder.parent_path();
  std::vector<Path> folders{folder, prefix / "lib", prefix / "lib64"};
  for (const Path& packages : os::site_packages_in(prefix)) {
    folders.push_back(packages / "runoff");
  }
  std::ranges::copy(os::system_library_folders(), std::back_inserter(folders));
  for (const Path& candidate : folders) {
    if (Path library = os::find_library_in(candidate, "runoff"); !library.empty()) {
      return library;
    }
  }
  throw UnavailableError("needs runoff's library beside the program; install the whole package");
}

Launch launch_for(const RuntimeSpec& spec, const Path& scratch, Progress& progress) {
  const RuntimeFacts& facts = find_runtime(spec.runtime);
  const std::string module(facts.module);
  const Path self = os::own_executable();
  if (spec.via_dotnet) {
    const Path library = find_own_library();
    os::Command command = dotnet_worker_command("Session", false, progress);
    command.arguments.push_back(library.string());
    return {command, library};
  }
  if (facts.host == Host::dotnet) {
    // Without a GPU, its large package need not be fetched.
    if (spec.device != "cpu") {
      cuda::Gpu(device_ordinal(spec.device)).name();
    }
    const os::Command command = dotnet_worker_command(module, spec.device != "cpu", progress);
    return {command, command.arguments[0]};
  }
  if (facts.host == Host::built_in) {
    return {{{self.string(), "worker", spec.runtime}}, self};
  }
  if (facts.host == Host::server) {
    return {{{self.string(), "worker", spec.runtime}}, spec.url};
  }
  if (facts.host == Host::library) {
    const Path library = find_library(spec);
    return {{{self.string(), "worker", spec.runtime, library.string()}}, library};
  }
  if (facts.host == Host::python) {
    const std::optional<Environment> environment = find_python_with(module, spec.env);
    if (!environment) {
      not_installed(facts, spec.env);
    }
    os::Command command = python_worker_command(environment->python, "serve", scratch);
    command.arguments.push_back(spec.runtime);
    command.variables["RUNOFF_SCRATCH"] = scratch.string();
    return {command, environment->python};
  }
  const Path program =
      os::is_file(spec.exec) ? os::absolute_path(spec.exec) : os::find_on_path(spec.exec);
  if (program.empty()) {
    throw UnavailableError("there is no program \"{}\"; exec= takes a path, with no arguments",
                           spec.exec);
  }
  return {{{program.string()}}, program};
}

}  // namespace

std::string archive_cure(const RuntimeFacts& facts) {
  return facts.host != Host::library
             ? ""
             : text("unpack an archive of its release and give -r {},env=FOLDER", facts.name);
}

Path find_library(const RuntimeSpec& spec) {
  const RuntimeFacts& facts = find_runtime(spec.runtime);
  Path library = os::is_file(spec.env) ? os::absolute_path(spec.env)
                                       : find_runtime_library(std::string(facts.module),
                                                              facts.wheel_folder, spec.env);
  if (library.empty()) {
    not_installed(facts, spec.env);
  }
  return library;
}

void require_device(const RuntimeSpec& spec) {
  const RuntimeFacts& facts = find_runtime(spec.runtime);
  const std::vector<std::string> kinds = split(facts.devices, ' ');
  const std::string kind = device_kind(spec.device);
  const bool is_known = std::ranges::count(kinds, kind) != 0 && device_ordinal(spec.device) >= 0 &&
                        (kind != "cpu" || kind == spec.device);
  if (facts.can_be_found() && !is_known) {
    throw UnavailableError("device {} cannot be used: {} runs on {}", spec.device, spec.runtime,
                           list_in_words(kinds));
  }
}

Launch find_launch(const RuntimeSpec& spec, int threads, const Path& scratch, Progress& progress) {
  require_device(spec);
  Launch launch = launch_for(spec, scratch, progress);
  launch.command.variables.merge(worker_variables(threads));
  // Some of NVIDIA's libraries have no other switch for TF32.
  if (device_kind(spec.device) == "cuda" && spec.precision != "tf32" &&
      spec.precision != "default") {
    launch.command.variables["NVIDIA_TF32_OVERRIDE"] = "0";
  }
  if (spec.via_http) {
    std::vector<std::string>& arguments = launch.command.arguments;
    arguments.insert(arguments.begin(),
                     {os::own_executable().string(), "worker", service_worker, scratch.string()});
  }
  return launch;
}

}  // namespace runoff
