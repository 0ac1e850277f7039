// ONNX Runtime.
#include <utility>

#include "formats/onnx.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "runtimes/device.h"
#include "runtimes/onnxruntime_device.h"
#include "runtimes/onnxruntime_profile.h"
#include "runtimes/runtime.h"

namespace runoff {
namespace {

using ort::Api;
using ort::Owned;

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

// The graph that a session saved, or an empty one. Names alone then trace the steps.
Model saved_model(const Path& file) {
  try {
    return read_onnx(file);
  } catch (const Error&) {
    return {};
  }
}

class OnnxRuntime : public Runtime {
 public:
  explicit OnnxRuntime(const Path& library)
      : library_(library),
        api_(library),
        env_(
            api_.create<ort::Env, ort::CreateEnv, ort::ReleaseEnv>(ort::log_errors_only, "runoff")),
        memory_(api_.create<ort::Memory, ort::CreateCpuMemoryInfo, ort::ReleaseMemoryInfo>(
            ort::arena_allocator, ort::default_memory)) {
    api_.call<ort::DisableTelemetryEvents>(env_.get());
  }

  ~OnnxRuntime() override { release_outputs(); }

  std::string version() const override { return api_.version(); }

  InEffect load(const LoadOptions& options) override {
    return open_session(options, [&](ort::Options* settings) {
      if (options.for_placement) {
        apply_setting(api_, settings, "session.record_ep_graph_assignment_info", "1");
      }
    });
  }

  std::unique_ptr<Runtime> share() override {
    auto other = std::make_unique<OnnxRuntime>(library_);
    other->session_ = session_;
    other->accelerator_ = accelerator_;
    other->ask_for_outputs(options_.outputs);
    return other;
  }

  std::unique_ptr<Call> bind(TensorSet inputs) override {
    if (accelerator_) {
      return accelerator_->bind(session_.get(), std::move(inputs), output_names_);
    }
    return std::make_unique<BoundCall>(*this, std::move(inputs));
  }

  // A session is profiled from its creation or never, so this takes a second one.
  Recording profile(const TensorSet& inputs, const ProfileRequest& request) override {
    if (accelerator_) {
      throw UnsupportedError(
          "on a GPU its steps would show launches, not work; use Nsight Systems");
    }
    return profile_twin(inputs, request);
  }

  Recording profile_twin(const TensorSet& inputs, const ProfileRequest& request) {
    const os::TemporaryFolder folder(request.folder);
    const Path optimized = folder.path() / "optimized.onnx";
    OnnxRuntime twin(library_);
    twin.open_profiled_session(options_, optimized);
    Recording recording = twin.record(inputs, request);
    ort::trace_steps(recording.steps, read_onnx(options_.model).graph,
                     saved_model(optimized).graph);
    return recording;
  }

  Placement placement(const TensorSet& inputs, const Path& folder) override {
    if (api_.has(ort::assignment_api_version) && options_.for_placement) {
      return assignment();
    }
    Placement placement;
    for (const RecordedStep& step : profile_twin(inputs, {.folder = folder}).steps) {
      ++placement.nodes[step.device][step.plain_type()];
    }
    return placement;
  }

 private:
  InEffect open_session(const LoadOptions& options,
                        const std::function<void(ort::Options*)>& adjust) {
    options_ = options;
    const auto owner =
        api_.create<ort::Options, ort::CreateSessionOptions, ort::ReleaseSessionOptions>();
    ort::Options* settings = owner.get();
    api_.call<ort::SetIntraOpNumThreads>(settings, options.pool_threads());
    api_.call<ort::SetInterOpNumThreads>(settings, 1);
    InEffect effect{.threads = options.threads, .settings = options.options};
    effect.settings.try_emplace(level_key, "all");
    if (!options.optimize) {
      effect.settings[level_key] = "none";
    }
    for (const auto& [key, value] : effect.settings) {
      if (!ort::is_provider_option(key)) {
        apply_setting(api_, settings, key, value);
      } else if (device_kind(options.device) != "cuda") {
        throw InputError("{} applies to device=cuda", key);
      }
    }
    if (options.device != "cpu") {
      accelerator_ = std::make_shared<ort::Accelerator>(api_, options, settings, effect);
    }
    for (const InputSignature& input : options.inputs) {
      for (size_t axis = 0; options.fixed_shapes && axis < input.dimension_names.size(); ++axis) {
        if (!input.dimension_names[axis].empty()) {
          api_.call<ort::AddFreeDimensionOverrideByName>(
              settings, input.dimension_names[axis].c_str(), input.type.shape.at(axis));
        }
      }
    }
    adjust(settings);
    session_ = api_.create<ort::Session, ort::CreateSession, ort::ReleaseSession>(
        env_.get(), options.model.c_str(), settings);
    ask_for_outputs(options.outputs);
    effect.flush_denormals = os::flushes_denormals();
    effect.settings.try_emplace("provider", "CPUExecutionProvider");
    return effect;
  }

  void ask_for_outputs(const std::vector<std::string>& names) {
    returned_ = names.size();
    // A run must ask for some output, even where none can be returned.
    output_names_ = names.empty() ? std::vector{first_output_name()} : names;
    for (const std::string& name : output_names_) {
      output_pointers_.push_back(name.c_str());
    }
    outputs_.resize(output_names_.size());
  }

  // The session saves its graph too, which shows what each kernel stands for.
  void open_profiled_session(const LoadOptions& options, const Path& optimized) {
    const auto enable_profiler = [&](ort::Options* settings) {
      api_.call<ort::EnableProfiling>(settings, (optimized.parent_path() / "profile").c_str());
    };
    try {
      open_session(options, [&](ort::Options* settings) {
        enable_profiler(settings);
        api_.call<ort::SetOptimizedModelFilePath>(settings, optimized.c_str());
        // One file may not pass 2 GB.
        apply_setting(api_, settings, "session.optimized_model_external_initializers_file_name",
                      "weights");
      });
    } catch (const Error&) {
      // Not every graph can be saved, and the disk may have no room for the weights.
      open_session(options, enable_profiler);
    }
  }

  Recording record(const TensorSet& inputs, const ProfileRequest& request) {
    const std::unique_ptr<Call> call = bind(inputs);
    for (int64_t count = 0; count < request.warmup; ++count) {
      call->run();
    }
    std::vector<int64_t> calls_ns;
    for (int64_t spent_ns = 0; !request.is_met(std::ssize(calls_ns), spent_ns);) {
      const int64_t start_ns = os::now_ns();
      call->run();
      spent_ns += calls_ns.emplace_back(os::now_ns() - start_ns);
    }
    const os::MappedFile file(api_.allocated_text<ort::SessionEndProfiling>(session_.get()));
    Recording recording = ort::read_profile(as_text(file.bytes()), request.warmup);
    // The same clock and boundary as for a call that is not profiled.
    for (size_t index = 0; index < recording.samples.size(); ++index) {
      recording.samples[index].call_ns = calls_ns.at(index);
    }
    return recording;
  }

  Placement assignment() const {
    const ort::Subgraph* const* subgraphs = nullptr;
    size_t subgraph_count = 0;
    api_.call<ort::Session_GetEpGraphAssignmentInfo>(session_.get(), &subgraphs, &subgraph_count);
    Placement placement;
    for (const ort::Subgraph* subgraph : std::span(subgraphs, subgraph_count)) {
      const char* provider = nullptr;
      const ort::AssignedNode* const* nodes = nullptr;
      size_t node_count = 0;
      api_.call<ort::EpAssignedSubgraph_GetEpName>(subgraph, &provider);
      api_.call<ort::EpAssignedSubgraph_GetNodes>(subgraph, &nodes, &node_count);
      for (const ort::AssignedNode* node : std::span(nodes, node_count)) {
        const char* type = nullptr;
        api_.call<ort::EpAssignedNode_GetOperatorType>(node, &type);
        ++placement.nodes[ort::device_of(provider)][type];
      }
    }
    return placement;
  }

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
        named.push_back(
            {runtime_.output_names_[index], runtime_.api_.view(runtime_.outputs_[index])});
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
    return api_.allocated_text<ort::SessionGetOutputName>(session_.get(), size_t{0});
  }

  void release_outputs() {
    for (ort::Value*& output : outputs_) {
      api_.function<ort::ReleaseValue>()(std::exchange(output, nullptr));
    }
  }

  Path library_;
  LoadOptions options_;
  Api api_;
  Owned<ort::Env> env_;
  Owned<ort::Memory> memory_;
  std::shared_ptr<ort::Accelerator> accelerator_;
  std::shared_ptr<ort::Session> session_;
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
