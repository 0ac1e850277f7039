// ONNX Runtime, on its CPU provider.
#include <utility>

#include "os/cpu.h"
#include "os/library.h"
#include "runtimes/onnxruntime_api.h"
#include "runtimes/runtime.h"

namespace runoff {
namespace {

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
      throw Error(function<ort::GetErrorMessage>()(failure));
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
    api_.call<ort::SetSessionGraphOptimizationLevel>(
        settings, options.optimize ? ort::optimize_all : ort::optimize_nothing);
    for (const auto& [key, value] : options.options) {
      api_.call<ort::AddSessionConfigEntry>(settings, key.c_str(), value.c_str());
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
    output_names_ = options.outputs;
    for (const std::string& name : output_names_) {
      output_pointers_.push_back(name.c_str());
    }
    outputs_.resize(output_names_.size());
    InEffect effect{.threads = options.threads,
                    .flush_denormals = os::flushes_denormals(),
                    .settings = options.options};
    effect.settings["graph_optimizations"] = options.optimize ? "all" : "none";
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
      for (size_t index = 0; index < runtime_.outputs_.size(); ++index) {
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
};

}  // namespace

std::unique_ptr<Runtime> open_onnxruntime(const Path& library) {
  return std::make_unique<OnnxRuntime>(library);
}

}  // namespace runoff
