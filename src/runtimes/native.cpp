// The built-in engine as a contestant.
#include "runtimes/native.h"

#include <algorithm>

#include "engine/cuda/cuda.h"
#include "formats/onnx.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "runtimes/device.h"
#include "runtimes/discovery.h"
#include "runtimes/recording.h"

namespace runoff {
namespace {

template <class Item>
size_t position_of(const std::vector<Item>& items, const std::string& name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  if (found == items.end()) {
    throw InputError("the model and the workload differ: one of them lacks \"{}\"", name);
  }
  return static_cast<size_t>(found - items.begin());
}

// On a GPU, "default" is FP32 too.
std::string precision_on_gpu(const LoadOptions& load) {
  return load.precision == "tf32" || load.precision == "fp16" ? load.precision : "fp32";
}

// Takes it out of the options. It is on unless they say otherwise.
bool take_switch(std::map<std::string, std::string>& options, const std::string& key) {
  const auto entry = options.extract(key);
  if (entry && entry.mapped() != "on" && entry.mapped() != "off") {
    throw InputError("opt.{} is on or off, not \"{}\"", key, entry.mapped());
  }
  return !entry || entry.mapped() == "on";
}

const char* device_of(const engine::StepOrigin& origin) {
  return origin.is_on_device ? "cuda" : "cpu";
}

struct Output {
  std::string name;
  size_t position;
};

class NativeCall : public Call {
 public:
  NativeCall(engine::Engine& engine, std::vector<Tensor> inputs, const std::vector<Output>& wanted)
      : engine_(engine), inputs_(std::move(inputs)), wanted_(wanted) {}

  void run() override { results_ = &engine_.run(inputs_); }

  TensorSet outputs() override {
    TensorSet named;
    for (const Output& output : wanted_) {
      named.push_back({output.name, results_->at(output.position)});
    }
    return named;
  }

 private:
  engine::Engine& engine_;
  std::vector<Tensor> inputs_;
  const std::vector<Output>& wanted_;
  const std::vector<Tensor>* results_ = nullptr;
};

class Native : public Runtime {
 public:
  std::string version() const override { return RUNOFF_VERSION; }

  InEffect load(const LoadOptions& options) override {
    const engine::Options settings = native_options(options, options.pool_threads());
    Model model = read_onnx(options.model);
    std::vector<TensorType> types;
    for (const ValueInfo& input : model.graph.inputs) {
      input_order_.push_back(position_of(options.inputs, input.name));
      types.push_back(options.inputs[input_order_.back()].type);
    }
    for (const std::string& name : options.outputs) {
      outputs_.push_back({name, position_of(model.graph.outputs, name)});
    }
    engine_ = std::make_unique<engine::Engine>(std::move(model), settings);
    engine_->prepare(types);
    if (settings.device) {
      InEffect effect{.device = options.device,
                      .precision = precision_on_gpu(options),
                      .threads = options.threads};
      if (const auto warnings = settings.device->warnings(); !warnings.empty()) {
        effect.settings["warning"] = join(warnings, " ");
      }
      return effect;
    }
    return {.threads = options.threads,
            .flush_denormals = os::flushes_denormals(),
            .settings = {{"instruction_set", engine_->instruction_set()}}};
  }

  std::unique_ptr<Runtime> share() override {
    auto other = std::make_unique<Native>();
    other->engine_ = engine_->share();
    other->input_order_ = input_order_;
    other->outputs_ = outputs_;
    return other;
  }

  std::unique_ptr<Call> bind(TensorSet inputs) override {
    return std::make_unique<NativeCall>(*engine_, in_order(inputs), outputs_);
  }

  Recording profile(const TensorSet& inputs, const ProfileRequest& request) override {
    const std::vector<Tensor> ordered = in_order(inputs);
    Recording recording;
    for (const engine::StepOrigin& origin : engine_->origins(ordered)) {
      recording.steps.push_back({.name = origin.name,
                                 .type = origin.op_type,
                                 .device = device_of(origin),
                                 .outputs = origin.outputs,
                                 .inserted = origin.outputs.empty()});
    }
    std::vector<double> times_s(recording.steps.size());
    for (int64_t call = 0; call < request.warmup; ++call) {
      engine_->time_steps(ordered, times_s);
    }
    for (int64_t spent_ns = 0; !request.is_met(std::ssize(recording.samples), spent_ns);) {
      RecordedSample& sample = recording.samples.emplace_back();
      const int64_t start_ns = os::now_ns();
      engine_->time_steps(ordered, times_s);
      sample.call_ns = os::now_ns() - start_ns;
      spent_ns += sample.call_ns;
      for (const double time_s : times_s) {
        sample.times_ns.push_back(static_cast<int64_t>(time_s * 1e9));
      }
    }
    return recording;
  }

  Placement placement(const TensorSet& inputs, const Path& /*folder*/) override {
    Placement placement;
    for (const engine::StepOrigin& origin : engine_->origins(in_order(inputs))) {
      ++placement.nodes[device_of(origin)][origin.op_type];
    }
    return placement;
  }

 private:
  std::vector<Tensor> in_order(const TensorSet& inputs) const {
    std::vector<Tensor> ordered;
    ordered.reserve(input_order_.size());
    for (const size_t position : input_order_) {
      ordered.push_back(inputs.at(position).tensor);
    }
    return ordered;
  }

  std::unique_ptr<engine::Engine> engine_;
  std::vector<size_t> input_order_;
  std::vector<Output> outputs_;
};

}  // namespace

engine::Options native_options(const LoadOptions& load, int threads) {
  if (load.device == "cpu") {
    return engine::parse_options(threads, load.options);
  }
  using engine::cuda::precision_names;
  std::map<std::string, std::string> rest = load.options;
  const auto* precision = std::ranges::find(precision_names, precision_on_gpu(load));
  engine::cuda::Settings gpu{
      .ordinal = device_ordinal(load.device),
      .precision = static_cast<engine::cuda::Precision>(precision - precision_names.begin()),
      .uses_libraries = take_switch(rest, "libraries"),
      .uses_graphs = take_switch(rest, "graphs")};
  if (rest.contains("kernels") || rest.contains("convolution")) {
    throw InputError(
        "opt.kernels and opt.convolution are for the CPU; a GPU has opt.libraries and opt.graphs");
  }
  engine::Options options = engine::parse_options(threads, rest);
  gpu.library_folders = gpu.uses_libraries ? nvidia_wheel_folders() : std::vector<Path>();
  options.device = engine::cuda::open_gpu(gpu);
  return options;
}

std::unique_ptr<Runtime> open_native(const Path& /*library*/) {
  return std::make_unique<Native>();
}

}  // namespace runoff
