#include "engine/engine.h"

#include <algorithm>

#include "engine/cpu/simd.h"
#include "engine/lowering.h"
#include "engine/runner.h"
#include "engine/thread_pool.h"
#include "engine/weight_cache.h"

namespace runoff::engine {
namespace {

std::optional<int64_t> forced_winograd_tile(const std::string& method) {
  if (method.empty() || method == "chain") {
    return std::nullopt;
  }
  for (const int64_t tile : {0, 2, 3, 4, 5, 6}) {
    if (method == (tile == 0 ? "direct" : text("winograd{}", tile))) {
      return tile;
    }
  }
  throw InputError(
      "convolution must be chain, direct, or one of winograd2 to winograd6, not \"{}\"", method);
}

void check_input_count(const Graph& graph, size_t given) {
  if (given != graph.inputs.size()) {
    throw InputError("the model takes {}, not {}", counted(std::ssize(graph.inputs), "input"),
                     given);
  }
}

void check_input(const ValueInfo& input, const TensorType& type) {
  const auto fits = [](const Dimension& dimension, int64_t size) {
    // Old exporters write 0 for a size that they do not know.
    return dimension.size <= 0 || dimension.size == size;
  };
  element_count(type.shape);  // Throws if it is past the limits.
  const bool suits =
      input.kind == "optional" ||
      (input.kind == "tensor" && type.dtype == input.dtype &&
       (!input.dimensions || std::ranges::equal(*input.dimensions, type.shape, fits)));
  if (!suits || dtype_size(type.dtype) == 0) {
    throw InputError("input \"{}\" must be {}, not {}", input.name, input.describe(),
                     type.describe());
  }
}

void check_inputs(const Graph& graph, std::span<const Tensor> inputs) {
  check_input_count(graph, inputs.size());
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    check_input(graph.inputs[slot], inputs[slot].type());
  }
}

void check_inputs(const Graph& graph, const Data& inputs) {
  check_input_count(graph, inputs.size());
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    const ValueInfo& input = graph.inputs[slot];
    const bool is_sequence = std::holds_alternative<Sequence>(inputs[slot]);
    if (const auto* tensor = std::get_if<Tensor>(&inputs[slot])) {
      check_input(input, tensor->type());
    } else if (input.kind != "optional" && !(is_sequence && input.kind == "sequence")) {
      throw InputError("input \"{}\" must be {}", input.name, input.describe());
    }
  }
}

Procedure procedure_of(const Model& model, Inference settings) {
  size_t folded_bytes = 0;
  settings.folded_bytes = &folded_bytes;
  if (const auto missing = missing_operators(model); !missing.empty()) {
    throw UnsupportedError("native does not implement {}", list_in_words(missing));
  }
  const auto is_tensor = [](const ValueInfo& input) { return input.kind == "tensor"; };
  return make_procedure(lower(model), settings, std::ranges::all_of(model.graph.inputs, is_tensor));
}

// Without elements, which planning does not read.
std::vector<Tensor> stand_ins(const std::vector<TensorType>& types) {
  std::vector<Tensor> tensors;
  tensors.reserve(types.size());
  for (const TensorType& type : types) {
    tensors.push_back(Tensor::view(type, nullptr));
  }
  return tensors;
}

// Calls visit(stage, inputs) if the first stage can be planned from the types of the inputs alone.
template <class Visit>
void visit_first_stage(const Procedure& procedure, const std::vector<Tensor>& inputs, Visit visit) {
  if (procedure.stages.empty()) {
    return;
  }
  const Stage& stage = procedure.stages[0];
  if (stage.eager || std::ranges::count(stage.pinned, true) > 0) {
    return;
  }
  std::vector<Tensor> registers(procedure.registers.size());
  for (size_t slot = 0; slot < procedure.inputs.size(); ++slot) {
    registers[procedure.inputs[slot]] = inputs[slot];
  }
  std::vector<Tensor> taken;
  taken.reserve(stage.inputs.size());
  for (const Register place : stage.inputs) {
    taken.push_back(registers[place]);
  }
  visit(stage, procedure.is_plain ? inputs : taken);
}

StepOrigin origin_of(const Step& step) {
  const Node& node = *step.node;
  StepOrigin origin{.op_type = std::string(step.op_type),
                    .name = node.name.empty() ? node.outputs.at(0) : node.name,
                    .is_on_device = step.routine.is_on_device};
  for (const Node* end : step.ends) {
    origin.outputs.insert(origin.outputs.end(), end->outputs.begin(), end->outputs.end());
  }
  return origin;
}

}  // namespace

StepProfile profile_of(const Step& step, double time_s) {
  return {.node = step.node->describe(),
          .method = step.routine.method,
          .output = step.output_type,
          .flops = step.routine.flops,
          .bytes = step.operand_bytes + step.routine.packed_bytes,
          .time_s = time_s};
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    names.emplace_back(simd->name);
  }
  return names;
}

Options parse_options(int threads, const std::map<std::string, std::string>& settings) {
  Options options{.threads = threads};
  for (const auto& [key, value] : settings) {
    if (key == "instruction_set") {
      options.instruction_set = value;
    } else if (key == "convolution") {
      options.convolution = value;
    } else if (key == "kernels" && (value == "fast" || value == "reference")) {
      options.reference_only = value == "reference";
    } else if (key == "max_iterations" && parse_integer(value).value_or(0) > 0) {
      options.limits.iterations = parse_integer(value).value_or(0);
    } else {
      throw InputError(
          "native cannot take opt.{}={}; it has opt.instruction_set, opt.convolution, "
          "opt.kernels (fast or reference) and opt.max_iterations (1 or more)",
          key, value);
    }
  }
  return options;
}

Support examine_support(const Model& model) {
  const Inference settings{.defers_expansion = true};
  Procedure procedure;
  try {
    procedure = procedure_of(model, settings);
  } catch (const Error& error) {
    return {.refusal = error.what()};
  }
  // Large enough for the strides of a CNN, and short enough for a table of positions.
  constexpr int64_t guessed_size = 64;
  std::vector<TensorType> types;
  bool guesses = false;
  for (const ValueInfo& input : model.graph.inputs) {
    if (!input.dimensions) {
      return {};
    }
    Shape& shape = types.emplace_back(TensorType{input.dtype}).shape;
    for (const Dimension& dimension : *input.dimensions) {
      guesses = guesses || dimension.size <= 0;
      shape.push_back(dimension.size > 0 ? dimension.size : shape.empty() ? 1 : guessed_size);
    }
  }
  Support support;
  try {
    visit_first_stage(procedure, stand_ins(types), [&](const Stage& stage, const auto& inputs) {
      infer_stage(stage, inputs, settings);
      support.is_complete = procedure.stages.size() == 1;
    });
  } catch (const UnsupportedError& error) {
    support.refusal = error.what();
  } catch (const InputError& error) {
    support.refusal = guesses ? "" : error.what();
  }
  return support;
}

// What all the callers of one model share.
struct Engine::Loaded {
  Loaded(Model source, const Options& options)
      : model(std::move(source)),
        device(options.device),
        pool(options.threads),
        plans({cpu::choose_simd(options.instruction_set), pool, weights,
               forced_winograd_tile(options.convolution), options.convolution == "chain",
               device.get()},
              {options.limits, &weights, !options.reference_only}, options.reference_only),
        procedure(procedure_of(model, plans.settings())) {}

  Model model;
  std::shared_ptr<Device> device;
  ThreadPool pool;
  WeightCache weights;
  SharedPlans plans;
  Procedure procedure;
};

// What one caller has to itself.
struct Engine::State {
  explicit State(std::shared_ptr<Loaded> shared)
      : loaded(std::move(shared)), runner(loaded->plans) {}

  // Of a plain procedure.
  Executor& executor_for(std::span<const Tensor> inputs) {
    const Stage& stage = loaded->procedure.stages[0];
    if (Executor* found = runner.find(stage, inputs)) {
      return *found;
    }
    check_inputs(loaded->model.graph, inputs);
    return runner.executor_for(stage, inputs);
  }

  Data run_stages(Data inputs, Trace* trace = nullptr) {
    check_inputs(loaded->model.graph, inputs);
    return runner.run(loaded->procedure, std::move(inputs), trace);
  }

  // A plain procedure runs only if the times are wanted.
  Trace trace(std::span<const Tensor> inputs, bool wants_times) {
    Trace steps;
    if (!loaded->procedure.is_plain) {
      run_stages({inputs.begin(), inputs.end()}, &steps);
      return steps;
    }
    Executor& executor = executor_for(inputs);
    std::vector<double> times_s(executor.plan()->steps.size());
    if (wants_times) {
      executor.run(inputs, times_s);
    }
    for (const Step& step : executor.plan()->steps) {
      steps.push_back({&step, times_s[steps.size()]});
    }
    return steps;
  }

  std::shared_ptr<Loaded> loaded;
  Runner runner;
  std::vector<Tensor> outputs;
};

Engine::Engine(Model model, const Options& options)
    : Engine(std::make_shared<Loaded>(std::move(model), options)) {}

Engine::Engine(std::shared_ptr<Loaded> loaded)
    : state_(std::make_unique<State>(std::move(loaded))) {}

std::unique_ptr<Engine> Engine::share() const {
  return std::unique_ptr<Engine>(new Engine(state_->loaded));
}

Engine::~Engine() = default;

void Engine::prepare(const std::vector<TensorType>& inputs) {
  const std::vector<Tensor> tensors = stand_ins(inputs);
  check_inputs(state_->loaded->model.graph, tensors);
  visit_first_stage(state_->loaded->procedure, tensors, [&](const Stage& stage, const auto& taken) {
    state_->runner.executor_for(stage, taken);
  });
}

const std::vector<Tensor>& Engine::run(std::span<const Tensor> inputs) {
  if (state_->loaded->procedure.is_plain) {
    return state_->executor_for(inputs).run(inputs);
  }
  std::vector<Tensor> outputs;
  for (const Datum& result : state_->run_stages({inputs.begin(), inputs.end()})) {
    const auto* tensor = std::get_if<Tensor>(&result);
    const auto is_same = [&](const Tensor& input) { return input.data() == tensor->data(); };
    // The caller may reuse its inputs while it still reads the outputs.
    outputs.push_back(tensor == nullptr                      ? Tensor()
                      : std::ranges::any_of(inputs, is_same) ? tensor->clone()
                                                             : *tensor);
  }
  return state_->outputs = std::move(outputs);
}

const std::vector<Tensor>& Engine::run_on_device(std::span<const Tensor> inputs) {
  const Procedure& procedure = state_->loaded->procedure;
  if (!state_->loaded->device) {
    throw InputError("device pointers need a session on native,device=cuda");
  }
  if (!procedure.is_plain || std::ranges::count(procedure.stages[0].pinned, true) > 0) {
    throw UnsupportedError(
        "this model's shapes or branches depend on values, so give its inputs in host memory");
  }
  return state_->executor_for(inputs).run(inputs, {}, Memory::device);
}

std::vector<Datum> Engine::evaluate(std::vector<Datum> inputs) {
  Data results;
  if (state_->loaded->procedure.is_plain) {
    std::vector<Tensor> tensors;
    std::ranges::transform(inputs, std::back_inserter(tensors), tensor_in);
    std::ranges::copy(run(tensors), std::back_inserter(results));
  } else {
    results = state_->run_stages(std::move(inputs));
  }
  for (Datum& result : results) {
    if (auto* tensor = std::get_if<Tensor>(&result)) {
      *tensor = tensor->clone();
    }
  }
  return results;
}

void Engine::interrupt() {
  state_->runner.interrupt();
}

std::vector<StepProfile> Engine::profile(std::span<const Tensor> inputs) {
  std::vector<StepProfile> profiles;
  for (const auto& [step, time_s] : state_->trace(inputs, true)) {
    profiles.push_back(profile_of(*step, time_s));
  }
  return profiles;
}

std::vector<StepOrigin> Engine::origins(std::span<const Tensor> inputs) {
  std::vector<StepOrigin> origins;
  for (const TimedStep& timed : state_->trace(inputs, false)) {
    origins.push_back(origin_of(*timed.step));
  }
  return origins;
}

void Engine::time_steps(std::span<const Tensor> inputs, std::span<double> times_s) {
  const auto require_count = [&](size_t steps) {
    if (times_s.size() != steps) {
      throw InputError("there are {} steps to time, not {}", steps, times_s.size());
    }
  };
  if (state_->loaded->procedure.is_plain) {
    Executor& executor = state_->executor_for(inputs);
    require_count(executor.plan()->steps.size());
    executor.run(inputs, times_s);
    return;
  }
  const Trace trace = state_->trace(inputs, true);
  require_count(trace.size());
  std::ranges::transform(trace, times_s.begin(), &TimedStep::time_s);
}

MemoryUse Engine::memory_use() const {
  MemoryUse use{.packed_bytes = state_->loaded->weights.bytes()};
  for (const auto& [stage, ready] : state_->runner.ready()) {
    use.plans += ready.count();
    use.arena_bytes += ready.arena_bytes();
  }
  return use;
}

std::string Engine::instruction_set() const {
  return std::string(state_->loaded->plans.target().simd.name);
}

}  // namespace runoff::engine
