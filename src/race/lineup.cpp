#include "race/lineup.h"

#include <algorithm>

#include "engine/cuda/cuda.h"
#include "os/library.h"
#include "os/machine.h"
#include "runtimes/catalog.h"
#include "runtimes/cuda.h"
#include "runtimes/discovery.h"
#include "worker/dotnet_worker.h"

namespace runoff {
namespace {

using SpecTexts = std::vector<std::string>;

Path library_of(const char* runtime) {
  const RuntimeFacts& facts = find_runtime(runtime);
  return find_runtime_library(std::string(facts.module), facts.wheel_folder);
}

bool has_provider(const std::string& name) {
  const Path library = library_of("onnxruntime");
  return !library.empty() &&
         !os::find_library_in(library.parent_path(), "onnxruntime_providers_" + name).empty();
}

bool has_form(const ModelFiles& files, Form form) {
  return !files.file_in(form).empty();
}

}  // namespace

std::vector<RuntimeSpec> default_specs(const ModelFiles& files) {
  SpecTexts names{"native", "onnxruntime", "openvino"};
  if (!files.original || files.original->form == Form::torch) {
    names.emplace_back("torch");
  } else {
    if (has_form(files, Form::tensorflow)) {
      names.emplace_back("tensorflow");
    }
    names.emplace_back("litert");
  }
  return parse_runtime_specs(names);
}

std::vector<RuntimeSpec> accelerator_specs(const ModelFiles& files) {
  SpecTexts names;
  const auto add = [&](bool wanted, const std::string& name) {
    if (wanted) {
      names.push_back(name);
    }
  };
  const bool is_onnx = has_form(files, Form::onnx);
  if (cuda::has_gpu()) {
    add(is_onnx && engine::cuda::has_kernels(), "native,device=cuda");
    add(is_onnx && !library_of("onnxruntime").empty(), "onnxruntime,device=cuda");
    add(is_onnx && find_python_with("tensorrt"), "tensorrt");
    add(has_form(files, Form::torch), "torch,device=cuda");
    add(has_form(files, Form::tensorflow), "tensorflow,device=cuda");
  }
  for (const std::string& device : os::intel_accelerators()) {
    add(is_onnx && !library_of("openvino").empty(), "openvino,device=" + device);
  }
  return parse_runtime_specs(names);
}

std::vector<RuntimeSpec> slow_specs(const ModelFiles& files) {
  SpecTexts names;
  const bool is_onnx = has_form(files, Form::onnx);
  for (const std::string& device : cuda::has_gpu() ? SpecTexts{"cpu", "cuda"} : SpecTexts{"cpu"}) {
    const auto add = [&](bool wanted, const std::string& name) {
      if (wanted) {
        names.push_back(text("{},device={}", name, device));
      }
    };
    for (const char* mode : {"script", "compile", "aoti"}) {
      add(has_form(files, Form::torch), text("torch,mode={}", mode));
    }
    add(has_form(files, Form::torch) &&
            std::ranges::any_of(files.original->inputs,
                                [](const ValueInfo& x) { return x.dimensions->size() == 4; }),
        "torch,opt.channels_last=true");
    add(has_form(files, Form::tensorflow), "tensorflow,mode=xla");
    add(is_onnx && device == "cuda" && has_provider("tensorrt"), "onnxruntime,mode=tensorrt");
    for (const char* runtime : {"onnxruntime-csharp", "mlnet"}) {
      add(is_onnx && !find_dotnet().empty(), runtime);
    }
  }
  return parse_runtime_specs(names);
}

Path build_environment(const std::vector<RuntimeSpec>& specs) {
  const auto found = std::ranges::find_if(specs, [](const RuntimeSpec& spec) {
    const Form form = find_runtime(spec.runtime).form;
    return !spec.env.empty() && (form == Form::torch || (form != Form::onnx && spec.model.empty()));
  });
  return found == specs.end() ? Path() : Path(found->env);
}

}  // namespace runoff
