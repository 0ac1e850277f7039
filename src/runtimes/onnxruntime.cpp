// ONNX Runtime, on its CPU provider.
#include <utility>

#include "os/cpu.h"
#include "os/library.h"
#include "runtimes/onnxruntime_api.h"
#include "runtimes/runtime.h"

namespace runoff {
namespace {

// Some messages hold the file and the C++ signature of the function that failed.
std::string without_source_location(std::string message) {
  const size_t start = message.find("/onnxruntime_src/");
  const size_t end = message.find(") ", start);
  return end == std::string::npos ? message : message.replace(start, end + 2 - start, " ");
}

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Api {
 public:
  explicit Api(const Path& library) {
    const ort::ApiBase* (*get_base)() = nullptr;
    os::Library(library).bind(get_base, "OrtGetApiBase");
    version_ = get_base()->version();
    table_ = get_base()->table(ort::api_version);
    if (table_ == nullptr) {
      throw UnavailableError("ONNX Runtime {} is too old; install a newer release", version_);
    }
  }

  const std::string& version() const { return version_; }

  template <class Entry>
  auto* function() const {
    return reinterpret_cast<typename Entry::Function*>(const_cast<void*>(table_[Entry::slot]));
  }

  template <class Entry, class... Arguments>
  void call(Arguments... arguments) const {
    if (ort::Status* failure = function<Entry>()(arguments...)) {
      const Owned<ort::Status> owner(failure, function<ort::ReleaseStatus>());
      throw Error(without_source_location(function<ort::GetErrorMessage>()(failure)));
    }
  }

  // For an entry that returns a new object through its last argument.
  template <class T, class Create, class Release, class... Arguments>
  Owned<T> create(Arguments... arguments) const {
    T* made = nullptr;
    call<Create>(arguments..., &made);
    return {made, function<Release>()};
  }

 private:
  std::string version_;
  const void* const* table_;
};

constexpr const char* level_key = "graph_optimization_level";

int optimization_level(const std::string& name) {
  static const std::map<std::string, int> levels = {{"none", ort::optimize_nothing},
                                                    {"basic", ort::optimize_basic},
                                                    {"extended", ort::optimize_extended},
                                                    {"all", ort::optimize_all}};
  if (!levels.contains(name)) {
    throw InputError("opt.{} takes none, basic, extended or all", level_key);
  }
  return levels.at(name);
}

bool is_off(const std::string& key, const std::string& value) {
  if (value != "0" && value != "1") {
    throw InputError("opt.{} takes 0 or 1", key);
  }
  return value == "0";
}

// ONNX Runtime accepts any configuration key in silence, so a row could carry the name of a setting
// that does nothing. All real keys hold a dot.
void apply_setting(const Api& api, ort::Options* settings, const std::string& key,
                   const std::string& value) {
  if (key == level_key) {
    api.call<ort::SetSessionGraphOptimizationLevel>(settings, optimization_level(value));
  } else if (key == "enable_cpu_mem_arena") {
    if (is_off(key, value)) {
      api.call<ort::DisableCpuMemArena>(settings);
    }
  } else if (key == "enable_mem_pattern") {
    if (is_off(key, value)) {
      api.call<ort::DisableMemPattern>(settings);
    }
  } else if (contains(key, ".")) {
    api.call<ort::AddSessionConfigEntry>(settings, key.c_str(), value.c_str());
  } else {
    throw InputError(
        "opt.{} is unknown; give {}, enable_cpu_mem_arena, enable_mem_pattern or a session "
        "configuration key such as session.intra_op.allow_spinning",
        key, level_key);
  }
}

class OnnxRuntime : public Runtime {
 public:
  explicit OnnxRuntime(const Path& library)
      : api_(library),
        env_(
            api_.create<ort::Env, ort::CreateEnv, ort::ReleaseEnv>(ort::log_errors_only, "runoff")),
        memory_(api_.create<ort::Memory, ort::CreateCpuMemoryInfo, ort::ReleaseMemoryInfo>(
            ort::arena_allocator, ort::default_memory)) {
    api_.call<ort::DisableTelemetryEvents>(env_.get());
  }

  ~OnnxRuntime() override { release_outputs(); }

  std::string version() const override { return api_.version(); }

  InEffect load(const LoadOptions& options) override {
    const auto owner =
        api_.create<ort::Options, ort::CreateSessionOptions, ort::ReleaseSessionOptions>();
    ort::Options* settings = owner.get();
    api_.call<ort::SetIntraOpNumThreads>(settings, options.threads);
    api_.call<ort::SetInterOpNumThreads>(settings, 1);
    InEffect effect{.threads = options.threads, .settings = options.options};
    effect.settings.try_emplace(level_key, "all");
    if (!options.optimize) {
      effect.settings[level_key] = "none";
    }
    for (const auto& [key, value] : effect.settings) {
      apply_setting(api_, settings, key, value);
    }
    for (const InputSignature& input : options.inputs) {
      for (size_t axis = 0; options.fixed_shapes && axis < input.dimension_names.size(); ++axis) {
        if (!input.dimension_names[axis].empty()) {
          api_.call<ort::AddFreeDimensionOverrideByName>(
              settings, input.dimension_names[axis].c_str(), input.type.shape.at(axis));
        }
      }
    }
    session_ = api_.create<ort::Session, ort::CreateSession, ort::ReleaseSession>(
        env_.get(), options.model.c_str(), settings);
    returned_ = options.outputs.size();
    // A run must ask for some output, even where none can be returned.
    output_names_ = options.outputs.empty() ? std::vector{first_output_name()} : options.outputs;
    for (const std::string& name : output_names_) {
      output_pointers_.push_back(name.c_str());
    }
    outputs_.resize(output_names_.size());
    effect.flush_denormals = os::flushes_denormals();
    effect.settings["provider"] = "CPUExecutionProvider";
    return effect;
  }

  std::unique_ptr<Call> bind(TensorSet inputs) override {
    return std::make_unique<BoundCall>(*this, std::move(inputs));
  }

 private:
  class BoundCall : public Call {
   public:
    BoundCall(OnnxRuntime& runtime, TensorSet inputs)
        : runtime_(runtime), inputs_(std::move(inputs)) {
      for (auto& [name, tensor] : inputs_) {
        owners_.push_back(runtime_.api_.create<ort::Value, ort::CreateTensorWithDataAsOrtValue,
                                               ort::ReleaseValue>(
            runtime_.memory_.get(), tensor.data(), tensor.bytes().size(), tensor.shape().data(),
            tensor.shape().size(), static_cast<int>(tensor.dtype())));
        values_.push_back(owners_.back().get());
        names_.push_back(name.c_str());
      }
    }

    // Outputs go back to the session's arena first, so each call reuses the same buffers, and
    // shapes that depend on the data still work.
    void run() override {
      runtime_.release_outputs();
      runtime_.api_.call<ort::Run>(runtime_.session_.get(), nullptr, names_.data(), values_.data(),
                                   values_.size(), runtime_.output_pointers_.data(),
                                   runtime_.outputs_.size(), runtime_.outputs_.data());
    }

    TensorSet outputs() override {
      TensorSet named;
      for (size_t index = 0; index < runtime_.returned_; ++index) {
        named.push_back({runtime_.output_names_[index], runtime_.view(runtime_.outputs_[index])});
      }
      return named;
    }

   private:
    OnnxRuntime& runtime_;
    TensorSet inputs_;
    std::vector<Owned<ort::Value>> owners_;
    std::vector<const ort::Value*> values_;
    std::vector<const char*> names_;
  };

  std::string first_output_name() const {
    ort::Allocator* allocator = nullptr;
    char* letters = nullptr;
    api_.call<ort::GetAllocatorWithDefaultOptions>(&allocator);
    api_.call<ort::SessionGetOutputName>(session_.get(), size_t{0}, allocator, &letters);
    std::string name = letters;
    api_.call<ort::AllocatorFree>(allocator, letters);
    return name;
  }

  Tensor view(ort::Value* value) const {
    const auto info = api_.create<ort::TensorInfo, ort::GetTensorTypeAndShape,
                                  ort::ReleaseTensorTypeAndShapeInfo>(value);
    int element_type = 0;
    size_t rank = 0;
    void* data = nullptr;
    api_.call<ort::GetTensorElementType>(info.get(), &element_type);
    api_.call<ort::GetDimensionsCount>(info.get(), &rank);
    Shape shape(rank);
    api_.call<ort::GetDimensions>(info.get(), shape.data(), rank);
    api_.call<ort::GetTensorMutableData>(value, &data);
    return Tensor::view({static_cast<DType>(element_type), shape}, data);
  }

  void release_outputs() {
    for (ort::Value*& output : outputs_) {
      api_.function<ort::ReleaseValue>()(std::exchange(output, nullptr));
    }
  }

  Api api_;
  Owned<ort::Env> env_;
  Owned<ort::Memory> memory_;
  Owned<ort::Session> session_{nullptr, nullptr};
  std::vector<std::string> output_names_;
  std::vector<const char*> output_pointers_;
  std::vector<ort::Value*> outputs_;
  size_t returned_ = 0;
};

}  // namespace

std::unique_ptr<Runtime> open_onnxruntime(const Path& library) {
  return std::make_unique<OnnxRuntime>(library);
}

}  // namespace runoff
