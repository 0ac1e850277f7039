#include "runtimes/discovery.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "os/environment.h"
#include "os/library.h"
#include "os/process.h"

namespace runoff {
namespace {

// Only Python itself knows its search path, once user folders, .pth files and PYTHONPATH count.
std::vector<Path> ask_for_search_path(const Path& python) {
  constexpr double patience_s = 20;
  constexpr const char* script =
      "import os, sys\n"
      "lines = ''.join(path + '\\n' for path in sys.path if path)\n"
      "os.write(int(os.environ['RUNOFF_REPLY_FD']), os.fsencode(lines))\n";
  static std::map<Path, std::vector<Path>> answers;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto [answer, is_new] = answers.try_emplace(python);
  try {
    if (is_new) {
      os::Process process({.arguments = {python.string(), "-c", script}});
      while (const auto line = process.receive(patience_s)) {
        answer->second.emplace_back(*line);
      }
    }
  } catch (const Error&) {
    return {};  // A Python that does not start holds no runtime.
  }
  return answer->second;
}

Environment environment_at(const Path& folder) {
  const Path prefix = std::filesystem::absolute(folder).lexically_normal();
  Environment environment{
      os::python_in(prefix), os::site_packages_in(prefix), {prefix / "lib", prefix / "lib64"}};
  if (contains(os::read_text_or_empty(prefix / "pyvenv.cfg"), "system-site-packages = true")) {
    environment.package_folders = ask_for_search_path(environment.python);
  }
  return environment;
}

// Stops at the first that `accept` takes, so the later ones cost nothing.
std::optional<Environment> first_environment(
    const Path& env, const std::function<bool(const Environment&)>& accept) {
  std::vector<Path> prefixes{env};
  if (env.empty()) {
    prefixes = {os::variable("VIRTUAL_ENV"), os::variable("CONDA_PREFIX"),
                os::own_executable().parent_path().parent_path()};
    // A program that embeds runoff must not run code for merely standing in some folder.
    prefixes.emplace_back(os::is_in_library() ? "" : ".venv");
  }
  for (const Path& prefix : prefixes) {
    if (os::is_folder(prefix)) {
      if (Environment environment = environment_at(prefix); accept(environment)) {
        return environment;
      }
    }
  }
  if (!env.empty()) {
    return std::nullopt;
  }
  if (const Path python = os::find_on_path("python3"); !python.empty()) {
    if (Environment environment{python, ask_for_search_path(python)}; accept(environment)) {
      return environment;
    }
  }
  const Environment system{.library_folders = os::system_library_folders()};
  return accept(system) ? std::optional(system) : std::nullopt;
}

std::string normalised(const std::string& distribution) {
  std::string name = lower(distribution);
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace

std::string Environment::package_version(const std::string& distribution) const {
  for (const Path& folder : package_folders) {
    for (const Path& entry : os::list_folder(folder)) {
      const std::vector<std::string> parts = split(entry.stem().string(), '-');
      if ((entry.extension() == ".dist-info" || entry.extension() == ".egg-info") &&
          parts.size() > 1 && normalised(parts[0]) == normalised(distribution)) {
        return parts[1];
      }
    }
  }
  return {};
}

std::optional<Environment> find_python_with(const std::string& modules, const Path& env) {
  return first_environment(env, [&](const Environment& environment) {
    return !environment.python.empty() &&
           std::ranges::any_of(environment.package_folders, [&](const Path& folder) {
             return std::ranges::any_of(split(modules, ' '), [&](const std::string& module) {
               return os::is_file(folder / module / "__init__.py");
             });
           });
  });
}

Path find_runtime_library(const std::string& name, const Path& wheel_folder, const Path& env) {
  Path library;
  first_environment(env, [&](const Environment& environment) {
    std::vector<Path> folders;
    for (const Path& packages : environment.package_folders) {
      folders.push_back(packages / wheel_folder);
    }
    folders.insert(folders.end(), environment.library_folders.begin(),
                   environment.library_folders.end());
    return std::ranges::any_of(folders, [&](const Path& folder) {
      library = os::find_library_in(folder, name);
      return !library.empty();
    });
  });
  return library;
}

std::string install_command(const std::string& packages, const Path& env) {
  // The system's own Python refuses pip on most distributions, so only an isolated one will do.
  const auto isolated = first_environment(env, [](const Environment& environment) {
    const Path prefix = environment.python.parent_path().parent_path();
    return !environment.python.empty() &&
           (os::is_file(prefix / "pyvenv.cfg") || os::is_folder(prefix / "conda-meta"));
  });
  const auto typed = [](const Path& path) {
    const std::string near = path.lexically_proximate(std::filesystem::current_path()).string();
    const std::string shown = near.starts_with("..") ? path.string() : near;
    return contains(shown, " ") ? "'" + shown + "'" : shown;
  };
  if (isolated) {
    return text("{} -m pip install {}", typed(isolated->python), packages);
  }
  const std::string folder = typed(std::filesystem::absolute(env.empty() ? ".venv" : env));
  return text("python3 -m venv {0} && {0}/bin/pip install {1}", folder, packages);
}

std::map<std::string, std::string> worker_variables(int threads) {
  const std::string count = std::to_string(threads);
  return {
      {"ORT_DISABLE_TELEMETRY", "1"}, {"HF_HUB_DISABLE_TELEMETRY", "1"},
      {"DO_NOT_TRACK", "1"},          {"OMP_NUM_THREADS", count},
      {"MKL_NUM_THREADS", count},     {"OPENBLAS_NUM_THREADS", count},
  };
}

}  // namespace runoff
