// The built-in engine as a contestant.
#include <algorithm>

#include "engine/engine.h"
#include "formats/onnx.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "runtimes/recording.h"
#include "runtimes/runtime.h"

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
    const engine::Options settings = engine::parse_options(options.pool_threads(), options.options);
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
      ++placement.nodes["cpu"][origin.op_type];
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

std::unique_ptr<Runtime> open_native(const Path& /*library*/) {
  return std::make_unique<Native>();
}

}  // namespace runoff
