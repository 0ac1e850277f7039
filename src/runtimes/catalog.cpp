#include "runtimes/catalog.h"

#include <array>

namespace runoff {
namespace {

constexpr auto catalog = std::to_array<RuntimeFacts>({
    {.name = "native", .host = Host::built_in, .open = open_native},
    {.name = "onnxruntime",
     .host = Host::library,
     .module = "onnxruntime",
     .wheel_folder = "onnxruntime/capi",
     .packages = "onnxruntime",
     .open = open_onnxruntime},
    {.name = "openvino",
     .host = Host::library,
     .module = "openvino_c",
     .wheel_folder = "openvino/libs",
     .packages = "openvino",
     .converts_precision = true,
     .open = open_openvino},
    {.name = "torch",
     .host = Host::python,
     .module = "torch",
     .packages = "torch onnx onnxscript",
     .needs_torch_form = true,
     .converts_precision = true},
    {.name = "remote", .host = Host::server, .converts_precision = true, .open = open_remote},
    {.name = "command", .host = Host::program, .converts_precision = true},
    {.name = "tensorrt", .host = Host::nowhere},
    {.name = "litert", .host = Host::nowhere},
    {.name = "tensorflow", .host = Host::nowhere},
    {.name = "mlnet", .host = Host::nowhere},
    {.name = "onnxruntime-csharp", .host = Host::nowhere},
});

}  // namespace

std::span<const RuntimeFacts> runtime_catalog() {
  return catalog;
}

const RuntimeFacts& find_runtime(std::string_view name) {
  std::vector<std::string> names;
  for (const RuntimeFacts& facts : catalog) {
    if (facts.name == name) {
      return facts;
    }
    names.emplace_back(facts.name);
  }
  throw InputError("unknown runtime \"{}\"; the runtimes are {}", name, list_in_words(names));
}

}  // namespace runoff
