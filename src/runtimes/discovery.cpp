#include "runtimes/discovery.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "os/environment.h"
#include "os/library.h"
#include "os/process.h"

namespace runoff {
namespace {

constexpr const char* python_name = os::is_windows ? "python" : "python3";

// Only Python itself knows its search path, once user folders, .pth files and PYTHONPATH count.
std::vector<Path> ask_for_search_path(const Path& python) {
  constexpr double patience_s = 20;
  constexpr const char* script =
      "import os, sys\n"
      "lines = ''.join(path + '\\n' for path in sys.path if path)\n"
      "handle = os.environ.get('RUNOFF_REPLY_HANDLE')\n"
      "pipe = __import__('msvcrt').open_osfhandle(int(handle), 0) if handle else None\n"
      "os.write(pipe or int(os.environ['RUNOFF_REPLY_FD']), os.fsencode(lines))\n";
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

// In a prefix, and in the archives of ONNX Runtime and OpenVINO.
void add_library_folders(const Path& prefix, Environment& environment) {
  for (const char* below : {"lib", "lib64", "bin", "Library/bin", "runtime/lib/intel64",
                            "runtime/lib/aarch64", "runtime/bin/intel64/Release"}) {
    environment.library_folders.push_back((prefix / below).make_preferred());
  }
}

Environment environment_at(const Path& folder, bool is_named) {
  const Path prefix = os::tidied(folder);
  Environment environment{os::python_in(prefix), os::site_packages_in(prefix)};
  add_library_folders(prefix, environment);
  if (is_named && environment.python.empty()) {
    // An unpacked wheel, the libraries' own folder, or the folder that an archive was unpacked in.
    environment.package_folders.push_back(prefix);
    environment.library_folders.push_back(prefix);
    for (const Path& inner : os::list_folder(prefix)) {
      const std::string name = inner.filename().string();
      if (name.starts_with("onnxruntime") || contains(name, "openvino")) {
        add_library_folders(inner, environment);
      }
    }
  }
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
      if (Environment environment = environment_at(prefix, !env.empty()); accept(environment)) {
        return environment;
      }
    }
  }
  if (!env.empty()) {
    return std::nullopt;
  }
  if (const Path python = os::find_on_path(python_name); !python.empty()) {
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

Path Environment::prefix() const {
  const Path folder = python.parent_path();
  return os::is_windows && folder.filename() != "Scripts" ? folder : folder.parent_path();
}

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
      folders.push_back((packages / wheel_folder).make_preferred());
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

std::vector<Path> nvidia_wheel_folders() {
  std::vector<Path> folders;
  first_environment({}, [&](const Environment& environment) {
    for (const Path& packages : environment.package_folders) {
      for (const Path& package : os::list_folder(packages / "nvidia")) {
        folders.push_back(package / (os::is_windows ? "bin" : "lib"));
      }
    }
    return !folders.empty();
  });
  return folders;
}

std::string install_command(const std::string& packages, const Path& env) {
  // The system's own Python refuses pip on most distributions, so only an isolated one will do.
  const auto isolated = first_environment(env, [](const Environment& environment) {
    const Path prefix = environment.prefix();
    return !environment.python.empty() &&
           (os::is_file(prefix / "pyvenv.cfg") || os::is_folder(prefix / "conda-meta"));
  });
  const auto typed = [](const Path& path) {
    const std::string near = path.lexically_proximate(std::filesystem::current_path()).string();
    const std::string shown = near.starts_with("..") ? path.string() : near;
    return contains(shown, " ") ? text("{0}{1}{0}", os::is_windows ? '"' : '\'', shown) : shown;
  };
  if (isolated) {
    return text("{} -m pip install {}", typed(isolated->python), packages);
  }
  const Path folder = os::absolute_path(env.empty() ? ".venv" : env);
  return text("{} -m venv {} && {} install {}", python_name, typed(folder),
              typed(folder / (os::is_windows ? "Scripts" : "bin") / "pip"), packages);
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
