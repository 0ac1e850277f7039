#include "runtimes/onnxruntime_device.h"

#include <array>

#include "os/environment.h"
#include "runtimes/device.h"

namespace runoff::ort {
namespace {

using Settings = std::map<std::string, std::string>;

// The wheels of CUDA's libraries lie where the system's loader does not look. Once loaded, a
// library is found by its name. Each comes after those that it needs.
void preload_from_wheels(const Path& library, bool with_tensorrt) {
  const Path packages = library.parent_path().parent_path().parent_path();
  std::vector<Path> folders{packages / "tensorrt_libs"};
  for (const Path& package : os::list_folder(packages / "nvidia")) {
    folders.push_back(package / "lib");
  }
  std::vector<std::string> names{"cudart", "nvJitLink", "nvrtc", "cublasLt",
                                 "cublas", "curand",    "cufft", "cudnn"};
  if (with_tensorrt) {
    names.insert(names.end(), {"nvinfer", "nvinfer_plugin", "nvonnxparser"});
  }
  for (const std::string& name : names) {
    for (const Path& folder : folders) {
      os::try_to_load(os::find_library_in(folder, name));
    }
  }
}

void add_users(const LoadOptions& options, const std::string& prefix, Settings& settings) {
  for (const auto& [key, value] : options.options) {
    if (key.starts_with(prefix)) {
      settings[key.substr(prefix.size())] = value;
    }
  }
}

// Returns the provider's own account of its options, as ";key=value;...".
template <class T, class Create, class Update, class Describe, class Append, class Release>
std::string append_provider(const Api& api, const char* name, const Settings& wanted,
                            Options* settings) {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : wanted) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  try {
    const Owned<T> provider = api.create<T, Create, Release>();
    api.call<Update>(provider.get(), keys.data(), values.data(), keys.size());
    api.call<Append>(settings, provider.get());
    return ";" + api.allocated_text<Describe>(provider.get()) + ";";
  } catch (const Error& error) {
    throw UnavailableError("its {} provider does not start: {}; `runoff doctor` shows versions",
                           name, one_line(error.what(), 300));
  }
}

// Without one, the provider builds its engine in the first call, and again for each wider shape.
void add_profile(const std::vector<InputSignature>& inputs, Settings& settings) {
  std::map<std::string, std::vector<std::string>> lists;
  for (const InputSignature& input : inputs) {
    if (!input.max_shape.empty()) {
      Shape middle = input.max_shape;
      for (size_t axis = 0; axis < middle.size(); ++axis) {
        middle[axis] = (middle[axis] + input.min_shape.at(axis) + 1) / 2;
      }
      lists["min"].push_back(input.name + ":" + shape_text(input.min_shape));
      lists["opt"].push_back(input.name + ":" + shape_text(middle));
      lists["max"].push_back(input.name + ":" + shape_text(input.max_shape));
    }
  }
  for (const auto& [bound, list] : lists) {
    settings[text("trt_profile_{}_shapes", bound)] = join(list, ",");
  }
}

bool allows_tf32(const LoadOptions& options) {
  return options.precision == "tf32" || options.precision == "default";
}

bool is_tf32_banned() {
  return os::variable("NVIDIA_TF32_OVERRIDE") == "0";
}

}  // namespace

bool is_provider_option(const std::string& key) {
  return key == "mode" || key.starts_with("cuda.") || key.starts_with("tensorrt.");
}

class Accelerator::BoundCall : public Call {
 public:
  BoundCall(const Accelerator& owner, Session* session, TensorSet inputs,
            std::vector<std::string> outputs)
      : owner_(owner),
        session_(session),
        inputs_(std::move(inputs)),
        names_(std::move(outputs)),
        binding_(api_.create<Binding, CreateIoBinding, ReleaseIoBinding>(session)) {
    // Binding an input is what copies it to where its first node runs.
    for (auto& [name, tensor] : inputs_) {
      const auto value = api_.create<Value, CreateTensorWithDataAsOrtValue, ReleaseValue>(
          owner.host_.get(), tensor.data(), tensor.bytes().size(), tensor.shape().data(),
          tensor.shape().size(), static_cast<int>(tensor.dtype()));
      api_.call<BindInput>(binding_.get(), name.c_str(), value.get());
    }
    for (const std::string& name : names_) {
      api_.call<BindOutputToDevice>(binding_.get(), name.c_str(),
                                    (owner.gpu_ ? owner.device_ : owner.host_).get());
    }
    api_.call<SynchronizeBoundInputs>(binding_.get());
  }

  void run() override {
    api_.call<RunWithBinding>(session_, nullptr, binding_.get());
    api_.call<SynchronizeBoundOutputs>(binding_.get());
  }

  TensorSet outputs() override {
    Value** list = nullptr;
    size_t count = 0;
    api_.call<GetBoundOutputValues>(binding_.get(), api_.allocator(), &list, &count);
    std::vector<Owned<Value>> values;
    for (Value* value : std::span(list, count)) {
      values.emplace_back(value, api_.function<ReleaseValue>());
    }
    api_.call<AllocatorFree>(api_.allocator(), static_cast<void*>(list));
    TensorSet named;
    for (size_t index = 0; index < names_.size(); ++index) {
      named.push_back({names_[index], on_host(api_.view(values.at(index).get()))});
    }
    return named;
  }

 private:
  Tensor on_host(Tensor there) const {
    if (!owner_.gpu_ || there.bytes().empty()) {
      return there;
    }
    const size_t bytes = there.bytes().size();
    const std::shared_ptr<std::byte> memory = allocate_aligned(bytes);
    owner_.gpu_->copy_to_host(memory.get(), there.data(), bytes);
    return Tensor::view(there.type(), memory.get(), memory);
  }

  const Accelerator& owner_;
  const Api& api_ = owner_.api_;
  Session* session_;
  TensorSet inputs_;
  std::vector<std::string> names_;
  Owned<Binding> binding_;
};

Accelerator::Accelerator(const Api& api, const LoadOptions& options, Options* settings,
                         InEffect& effect)
    : api_(api),
      ordinal_(device_ordinal(options.device)),
      host_(api.create<Memory, CreateCpuMemoryInfo, ReleaseMemoryInfo>(arena_allocator,
                                                                       default_memory)) {
  if (!api.has(device_api_version)) {
    throw UnavailableError("ONNX Runtime {} is too old for a GPU row; install 1.{} or later",
                           api.version(), device_api_version);
  }
  effect.device = options.device;
  if (device_kind(options.device) == "dml") {
    add_directml(settings, effect);
    return;
  }
  const bool with_tensorrt = options.options.contains("mode");
  require_provider(with_tensorrt ? "TensorrtExecutionProvider" : "CUDAExecutionProvider",
                   "onnxruntime-gpu[cuda,cudnn]");
  gpu_.emplace(ordinal_);
  preload_from_wheels(api.path(), with_tensorrt);
  device_ = api.create<Memory, CreateMemoryInfo, ReleaseMemoryInfo>("Cuda", device_allocator,
                                                                    ordinal_, default_memory);
  // The first takes what it can, and leaves the rest to the next.
  if (with_tensorrt) {
    add_tensorrt(options, settings, effect);
  }
  add_cuda(options, settings, effect);
}

void Accelerator::require_provider(const std::string& name, const std::string& package) const {
  char** names = nullptr;
  int count = 0;
  api_.call<GetAvailableProviders>(&names, &count);
  const bool is_built_in = std::count(names, names + count, name) != 0;
  api_.call<ReleaseAvailableProviders>(names, count);
  if (!is_built_in) {
    throw UnavailableError("this build has no {}; install {} in its place", name, package);
  }
}

void Accelerator::add_cuda(const LoadOptions& options, Options* settings, InEffect& effect) {
  Settings wanted{{"device_id", std::to_string(ordinal_)}};
  if (!allows_tf32(options) && api_.has(tf32_api_version)) {
    wanted["use_tf32"] = "0";
  }
  // The search is repeated for each new shape.
  if (!options.fixed_shapes) {
    wanted["cudnn_conv_algo_search"] = "HEURISTIC";
  }
  add_users(options, "cuda.", wanted);
  const std::string account =
      append_provider<CudaOptions, CreateCUDAProviderOptions, UpdateCUDAProviderOptions,
                      GetCUDAProviderOptionsAsString, SessionOptionsAppendExecutionProvider_CUDA_V2,
                      ReleaseCUDAProviderOptions>(api_, "CUDA", wanted, settings);
  if (effect.precision.empty() && !contains(account, ";use_tf32=0;") && !is_tf32_banned()) {
    effect.precision = "tf32";
  }
  effect.settings.try_emplace("provider", "CUDAExecutionProvider");
}

void Accelerator::add_tensorrt(const LoadOptions& options, Options* settings, InEffect& effect) {
  Settings wanted{{"device_id", std::to_string(ordinal_)}};
  if (options.precision == "fp16" || options.precision == "bf16") {
    wanted[text("trt_{}_enable", options.precision)] = "1";
  } else if (options.model_precision == "int8") {
    wanted["trt_int8_enable"] = "1";
  }
  if (!options.cache_folder.empty()) {
    const Path folder =
        options.cache_folder / safe_file_name(text("{} {}", api_.version(), gpu_->name()));
    std::filesystem::create_directories(folder);
    effect.compiled = os::list_folder(folder).empty();
    wanted.insert({{"trt_engine_cache_enable", "1"}, {"trt_engine_cache_path", folder.string()}});
  }
  if (!options.fixed_shapes) {
    add_profile(options.inputs, wanted);
  }
  add_users(options, "tensorrt.", wanted);
  const std::string account =
      append_provider<TensorRtOptions, CreateTensorRTProviderOptions, UpdateTensorRTProviderOptions,
                      GetTensorRTProviderOptionsAsString,
                      SessionOptionsAppendExecutionProvider_TensorRT_V2,
                      ReleaseTensorRTProviderOptions>(api_, "TensorRT", wanted, settings);
  // It has no option for TF32.
  effect.precision = is_tf32_banned() ? "" : "tf32";
  // From TensorRT 11 on, it takes these options and ignores them.
  const bool converts = std::ranges::any_of(std::array{8, 9, 10}, [](int major) {
    return os::is_loaded(text("libnvinfer.so.{}", major)) ||
           os::is_loaded(major < 10 ? "nvinfer.dll" : "nvinfer_10.dll");
  });
  for (const std::string precision : {"fp16", "bf16", "int8"}) {
    // The two came with the same GPUs.
    const bool has_type = precision != "bf16" || gpu_->has_tf32();
    if (converts && has_type && contains(account, text(";trt_{}_enable=1;", precision))) {
      effect.precision = precision;
    }
  }
  effect.settings["provider"] = "TensorrtExecutionProvider";
}

void Accelerator::add_directml(Options* settings, InEffect& effect) {
  require_provider("DmlExecutionProvider", "onnxruntime-directml, on Windows,");
  Status* (*append)(Options*, int) = nullptr;
  os::Library(api_.path()).bind(append, "OrtSessionOptionsAppendExecutionProvider_DML");
  api_.call<DisableMemPattern>(settings);
  if (Status* failure = append(settings, ordinal_)) {
    const Owned<Status> owner(failure, api_.function<ReleaseStatus>());
    throw UnavailableError("its DirectML provider does not start: {}",
                           api_.function<GetErrorMessage>()(failure));
  }
  effect.settings["provider"] = "DmlExecutionProvider";
  effect.settings["copies"] = "its outputs to the host";
}

std::unique_ptr<Call> Accelerator::bind(Session* session, TensorSet inputs,
                                        const std::vector<std::string>& outputs) const {
  return std::make_unique<BoundCall>(*this, session, std::move(inputs), outputs);
}

}  // namespace runoff::ort
