// Finds the user's own installations of runtimes, without loading them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace runoff {

// A Python environment, an install prefix or an unpacked archive.
struct Environment {
  Path python;  // Empty if it has none.
  std::vector<Path> package_folders;
  std::vector<Path> library_folders;

  // The folder that holds its Python's environment.
  Path prefix() const;
  // From the package's metadata; "" if it is not installed. `-` and `_` are the same.
  std::string package_version(const std::string& distribution) const;
};

// Each looks in `env` alone if it is given. Otherwise: $VIRTUAL_ENV, $CONDA_PREFIX, the environment
// that runoff is installed in, ./.venv, the python3 on PATH, and the system's library path.

// The first environment that has a Python and can import one of `modules`, which is a list of
// words.
std::optional<Environment> find_python_with(const std::string& modules, const Path& env = {});
// A shared library, in `wheel_folder` of a package folder or among the libraries; empty if absent.
Path find_runtime_library(const std::string& name, const Path& wheel_folder, const Path& env = {});

// The folders of NVIDIA's libraries in the first Python environment that has their wheels.
std::vector<Path> nvidia_wheel_folders();

// The command that installs Python packages where runoff will find them.
std::string install_command(const std::string& packages, const Path& env = {});

// Variables for every worker: they turn telemetry off and hold hidden thread pools to `threads`.
std::map<std::string, std::string> worker_variables(int threads);

}  // namespace runoff
