#include "worker/dotnet_worker.h"

#include "base/sha256.h"
#include "os/clock.h"
#include "os/environment.h"
#include "runtimes/cache_folder.h"
#include "worker/embedded_workers.h"

namespace runoff {
namespace {

// The GPU's package is several hundred megabytes.
constexpr double build_limit_s = 1200;

std::map<std::string, std::string> quiet_variables() {
  return {{"DOTNET_CLI_TELEMETRY_OPTOUT", "1"},
          {"DOTNET_NOLOGO", "1"},
          {"DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"},
          {"DOTNET_CLI_UI_LANGUAGE", "en"},
          {"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1"},
          {"DOTNET_EnableDiagnostics", "0"}};
}

// What the build depends on. A wrapper script hides its SDKs, so there only its own path counts.
std::string build_key(const Path& dotnet) {
  const Path program = os::resolved(dotnet);
  std::vector<std::string> parts{dotnet_worker_sha256(), program.string(),
                                 os::variable("RunoffOnnxRuntimeVersion"),
                                 os::variable("RunoffMlNetVersion")};
  for (const Path& sdk : os::list_folder(program.parent_path() / "sdk")) {
    parts.push_back(sdk.filename().string());
  }
  return sha256(join(parts, "\n")).substr(0, key_digits);
}

[[noreturn]] void explain_failure(const std::string& output, const std::string& ending) {
  const size_t start = output.find("error ");
  const std::string line = start == std::string::npos
                               ? ending + ": " + trim(output)
                               : output.substr(start, output.find_first_of("[\n", start) - start);
  const std::string cause = one_line(trim(line), 240);
  if (contains(output, "error NU")) {
    throw UnavailableError(
        "its NuGet packages cannot be restored ({}); check the network, or name a feed in "
        "NuGet.Config",
        cause);
  }
  throw UnavailableError("its worker does not build ({}); install the .NET SDK, 8 or later", cause);
}

void build(const Path& dotnet, const std::string& adapter, bool for_gpu, const Path& entry,
           Progress& progress) {
  progress.step("building the .NET worker", std::nullopt);
  const os::TemporaryFolder workshop(cache_workshop());
  const Path output = workshop.path() / "output";
  // The folders above the cache may hold another project's settings.
  os::Process process(
      {.arguments = {dotnet.string(), "build", unpack_dotnet_worker(workshop.path()).string(), "-c",
                     "Release", "-o", output.string(), "--disable-build-servers", "-clp:ErrorsOnly",
                     "-p:ImportDirectoryBuildProps=false", "-p:ImportDirectoryBuildTargets=false",
                     "-p:ImportDirectoryPackagesProps=false", "-p:Adapter=" + adapter,
                     text("-p:Gpu={}", for_gpu)},
       .variables = quiet_variables()});
  for (const double deadline_s = os::now_s() + build_limit_s; !process.ending();) {
    if (os::now_s() > deadline_s) {
      throw UnavailableError("its worker was not built in {} s; check the network", build_limit_s);
    }
    process.receive(1);
    progress.tick();
  }
  if (!os::is_file(output / "Worker.dll") || !process.ending()->ends_with("status 0")) {
    explain_failure(process.output_tail(), *process.ending());
  }
  add_to_cache(output, entry);
}

}  // namespace

Path find_dotnet() {
  const std::string root = os::variable("DOTNET_ROOT");
  const Path chosen = root.empty() ? Path() : os::find_program_in(root, "dotnet");
  return chosen.empty() ? os::find_on_path("dotnet") : chosen;
}

os::Command dotnet_worker_command(const std::string& adapter, bool for_gpu, Progress& progress) {
  const Path dotnet = find_dotnet();
  if (dotnet.empty()) {
    throw UnavailableError("needs the .NET SDK, 8 or later; install it, or set DOTNET_ROOT");
  }
  const Path entry =
      cache_folder() / "dotnet" / (adapter + (for_gpu ? "-gpu" : "")) / build_key(dotnet);
  if (!os::is_folder(entry)) {
    build(dotnet, adapter, for_gpu, entry, progress);
  }
  mark_as_used(entry);
  return {{dotnet.string(), (entry / "Worker.dll").string()}, quiet_variables()};
}

}  // namespace runoff
