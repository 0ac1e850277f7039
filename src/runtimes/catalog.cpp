#include "runtimes/catalog.h"

#include <array>

namespace runoff {
namespace {

constexpr auto catalog = std::to_array<RuntimeFacts>({
    {.name = "native", .host = Host::built_in, .devices = "cpu cuda", .open = open_native},
    {.name = "onnxruntime",
     .host = Host::library,
     .module = "onnxruntime",
     .wheel_folder = "onnxruntime/capi",
     .packages = "onnxruntime",
     .devices = "cpu cuda dml",
     .modes = "usual tensorrt",
     .open = open_onnxruntime},
    {.name = "openvino",
     .host = Host::library,
     .module = "openvino_c",
     .wheel_folder = "openvino/libs",
     .packages = "openvino",
     .devices = "cpu gpu npu",
     .converts_precision = true,
     .open = open_openvino},
    {.name = "torch",
     .host = Host::python,
     .module = "torch",
     .packages = "torch onnx onnxscript",
     .form = Form::torch,
     .devices = "cpu cuda",
     .modes = "eager script compile aoti",
     .converts_precision = true},
    {.name = "tensorflow",
     .host = Host::python,
     .module = "tensorflow",
     .packages = "tensorflow tf2onnx",
     .form = Form::tensorflow,
     .devices = "cpu cuda",
     .modes = "graph xla",
     .converts_precision = true},
    {.name = "litert",
     .host = Host::python,
     .module = "ai_edge_litert tflite_runtime",
     .packages = "ai-edge-litert",
     .form = Form::litert,
     .converts_precision = true},
    {.name = "tensorrt",
     .host = Host::python,
     .module = "tensorrt",
     .packages = "tensorrt numpy",
     .devices = "cuda",
     .converts_precision = true},
    {.name = "onnxruntime-csharp",
     .host = Host::dotnet,
     .module = "OnnxRuntime",
     .devices = "cpu cuda"},
    {.name = "mlnet", .host = Host::dotnet, .module = "MlNet", .devices = "cpu cuda"},
    {.name = "remote", .host = Host::server, .converts_precision = true, .open = open_remote},
    {.name = "command", .host = Host::program, .converts_precision = true},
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
