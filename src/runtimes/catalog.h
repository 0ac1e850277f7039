// The table of runtimes: where each lives, what it takes, and how to get it.
#pragma once

#include <span>
#include <string_view>

#include "runtimes/form.h"
#include "runtimes/runtime.h"

namespace runoff {

enum class Host {
  built_in,  // In the C++ worker, always there.
  library,   // In the C++ worker, from a shared library.
  python,    // In the Python worker.
  dotnet,    // In the .NET worker.
  server,    // Somewhere else, behind the C++ worker's client.
  program,   // The user's own worker.
};

struct RuntimeFacts {
  std::string_view name;
  Host host;
  // The name of the shared library or the .NET adapter; or those that the Python module goes by.
  std::string_view module;
  // Where a wheel keeps the library.
  std::string_view wheel_folder;
  // What to give to pip.
  std::string_view packages;
  Form form = Form::onnx;
  // These two are lists of words, and the first is the default.
  std::string_view devices = "cpu";
  std::string_view modes;
  // Whether it can compute in another precision than the model is stored in.
  bool converts_precision = false;
  std::unique_ptr<Runtime> (*open)(const Path& library) = nullptr;

  // Whether it can be looked for, or takes a spec that says where it is.
  bool can_be_found() const { return host != Host::server && host != Host::program; }
};

std::span<const RuntimeFacts> runtime_catalog();
// Throws InputError, listing the names.
const RuntimeFacts& find_runtime(std::string_view name);

}  // namespace runoff
