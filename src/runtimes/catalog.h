// The table of runtimes: where each lives, what it takes, and how to get it.
#pragma once

#include <span>
#include <string_view>

#include "runtimes/runtime.h"

namespace runoff {

enum class Host {
  built_in,  // In the C++ worker, always there.
  library,   // In the C++ worker, from a shared library.
  python,    // In the Python worker.
  server,    // Somewhere else, behind the C++ worker's client.
  program,   // The user's own worker.
  nowhere,   // It has no adapter, but can be named, so that a suite shows it as absent.
};

struct RuntimeFacts {
  std::string_view name;
  Host host;
  // The shared library's name, or the Python module's.
  std::string_view module;
  // Where a wheel keeps the library.
  std::string_view wheel_folder;
  // What to give to pip.
  std::string_view packages;
  bool needs_torch_form = false;
  // Whether it can compute in another precision than the model is stored in.
  bool converts_precision = false;
  std::unique_ptr<Runtime> (*open)(const Path& library) = nullptr;

  // Whether it can be looked for, or takes a spec that says where it is.
  bool can_be_found() const {
    return host == Host::built_in || host == Host::library || host == Host::python;
  }
};

// In the order of the default rows.
std::span<const RuntimeFacts> runtime_catalog();
// Throws InputError, listing the names.
const RuntimeFacts& find_runtime(std::string_view name);

}  // namespace runoff
