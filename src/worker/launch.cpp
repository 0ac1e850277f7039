#include "worker/launch.h"

#include "os/environment.h"
#include "runtimes/catalog.h"
#include "runtimes/discovery.h"
#include "worker/python_worker.h"

namespace runoff {
namespace {

[[noreturn]] void not_installed(const RuntimeFacts& facts, const std::string& env) {
  throw UnavailableError("not installed{}; run `{}`", env.empty() ? "" : " in " + env,
                         install_command(std::string(facts.packages), env));
}

Launch launch_for(const RuntimeSpec& spec, const Path& scratch) {
  const RuntimeFacts& facts = find_runtime(spec.runtime);
  const std::string module(facts.module);
  const Path self = os::own_executable();
  if (facts.host == Host::nowhere) {
    throw UnavailableError(
        "this version has no adapter for {}; a program of your own can race it, with -r command",
        spec.runtime);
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
    return {python_worker_command(environment->python, "serve", scratch), environment->python};
  }
  const Path program =
      os::is_file(spec.exec) ? std::filesystem::absolute(spec.exec) : os::find_on_path(spec.exec);
  if (program.empty()) {
    throw UnavailableError("there is no program \"{}\"; exec= takes a path, with no arguments",
                           spec.exec);
  }
  return {{{program.string()}}, program};
}

}  // namespace

Path find_library(const RuntimeSpec& spec) {
  const RuntimeFacts& facts = find_runtime(spec.runtime);
  Path library = os::is_file(spec.env) ? std::filesystem::absolute(spec.env)
                                       : find_runtime_library(std::string(facts.module),
                                                              facts.wheel_folder, spec.env);
  if (library.empty()) {
    not_installed(facts, spec.env);
  }
  return library;
}

void require_cpu(const RuntimeSpec& spec) {
  if (spec.device != "cpu" && find_runtime(spec.runtime).can_be_found()) {
    throw UnavailableError(
        "device {} cannot be used: this version runs {} on the CPU only; "
        "leave out device=",
        spec.device, spec.runtime);
  }
}

Launch find_launch(const RuntimeSpec& spec, int threads, const Path& scratch) {
  require_cpu(spec);
  Launch launch = launch_for(spec, scratch);
  launch.command.variables.merge(worker_variables(threads));
  if (spec.via_http) {
    std::vector<std::string>& arguments = launch.command.arguments;
    arguments.insert(arguments.begin(),
                     {os::own_executable().string(), "worker", service_worker, scratch.string()});
  }
  return launch;
}

}  // namespace runoff
