#include "engine/engine.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "engine/cpu/chain.h"
#include "engine/cpu/simd.h"
#include "engine/executor.h"
#include "engine/passes/passes.h"
#include "engine/thread_pool.h"
#include "engine/weight_cache.h"
#include "os/memory.h"

namespace runoff::engine {
namespace {

const cpu::Simd& choose_simd(const std::string& name) {
  if (cpu::usable_simd().empty()) {
    throw UnsupportedError(
        "native needs a processor with SSSE3; in a virtual machine, choose the host's CPU model");
  }
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    if (name.empty() || name == simd->name) {
      return *simd;
    }
  }
  throw InputError("native cannot use instruction set \"{}\" here; it has {}", name,
                   list_in_words(instruction_sets()));
}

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

void check_inputs(const std::vector<ValueInfo>& declared, const std::vector<TensorType>& given) {
  if (given.size() != declared.size()) {
    throw InputError("the model takes {}, not {}", counted(std::ssize(declared), "input"),
                     given.size());
  }
  const auto fits = [](const Dimension& dimension, int64_t size) {
    // Old exporters write 0 for a size that they do not know.
    return dimension.size <= 0 || dimension.size == size;
  };
  for (size_t index = 0; index < given.size(); ++index) {
    const ValueInfo& input = declared[index];
    const TensorType& type = given[index];
    element_count(type.shape);  // Throws if it is past the limits.
    if (type.dtype != input.dtype || dtype_size(type.dtype) == 0 ||
        (input.dimensions && !std::ranges::equal(*input.dimensions, type.shape, fits))) {
      throw InputError("input \"{}\" must be {}, not {}", input.name, input.describe(),
                       type.describe());
    }
  }
}

// `producers` has the node that gives each of the model's own values.
void list_outputs(const Operation& operation, const std::map<ValueId, const Node*>& producers,
                  std::vector<std::string>& outputs) {
  const auto add = [&](const Node& node) {
    outputs.insert(outputs.end(), node.outputs.begin(), node.outputs.end());
  };
  for (const Operation& stage : operation.stages) {
    list_outputs(stage, producers, outputs);
  }
  add(*operation.node);
  if (const auto found = producers.find(operation.outputs[0]); found != producers.end()) {
    add(*found->second);
  }
}

StepOrigin origin_of(const Step& step, const Operation* operation,
                     const std::map<ValueId, const Node*>& producers) {
  const Node& node = *step.node;
  StepOrigin origin{.op_type = node.op_type,
                    .name = node.name.empty() ? node.outputs.at(0) : node.name};
  if (operation == nullptr) {
    return origin;
  }
  if (operation->fast == &layout_change) {
    origin.op_type = "Reorder";
    return origin;
  }
  if (operation->definition != nullptr && node.op_type != "BatchNormalization") {
    origin.op_type = operation->definition->name;
  }
  list_outputs(*operation, producers, origin.outputs);
  return origin;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    names.emplace_back(simd->name);
  }
  return names;
}

std::vector<std::string> missing_operators(const Model& model) {
  std::set<std::string> missing;
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (find_operator(node) == nullptr) {
        missing.insert(node.qualified_type());
      }
    }
  });
  return {missing.begin(), missing.end()};
}

// What all the callers of one model share.
struct Engine::Loaded {
  Loaded(Model source, const Options& options)
      : model(std::move(source)),
        lowered(lower(model)),
        reference_only(options.reference_only),
        pool(options.threads),
        target{choose_simd(options.instruction_set), pool, weights,
               forced_winograd_tile(options.convolution), options.convolution == "chain"} {
    fold_constants(lowered);
  }

  Program optimize(const std::vector<TensorType>& inputs) const {
    check_inputs(model.graph.inputs, inputs);
    Program program = lowered;
    infer_and_fold(program, inputs);
    prune(program);
    if (!reference_only) {
      simplify(program);
      choose_fast_kernels(program);
      fuse(program);
      convolve_before_upsampling(program);
      assign_layouts(program);
      nest_channels(program);
      cpu::chain_convolutions(program, target);
      overwrite_operands(program);
    }
    return program;
  }

  // Callers that meet new shapes at the same time wait for each other, and make one plan.
  std::shared_ptr<const Plan> plan_for(const std::vector<TensorType>& inputs) {
    const std::scoped_lock lock(planning);
    std::erase_if(plans, [](const auto& plan) { return plan.expired(); });
    for (const auto& known : plans) {
      if (auto plan = known.lock(); plan && plan->inputs == inputs) {
        return plan;
      }
    }
    auto plan = std::make_shared<const Plan>(make_plan(optimize(inputs), target));
    plans.push_back(plan);
    return plan;
  }

  Model model;
  Program lowered;
  bool reference_only;
  ThreadPool pool;
  WeightCache weights;
  Target target;
  std::mutex planning;
  // A plan lives as long as one of the callers keeps it.
  std::vector<std::weak_ptr<const Plan>> plans;
};

// What one caller has to itself.
struct Engine::State {
  // Moves the executor for these inputs to the front, if there is one.
  template <class Inputs, class TypeOf>
  bool select(const Inputs& inputs, TypeOf type_of) {
    const auto found = std::ranges::find_if(executors, [&](const auto& executor) {
      return std::ranges::equal(inputs, executor->plan()->inputs, {}, type_of);
    });
    if (found == executors.end()) {
      return false;
    }
    std::rotate(executors.begin(), found, found + 1);
    return true;
  }

  Executor& executor_for(std::span<const Tensor> inputs) {
    if (!select(inputs, &Tensor::type)) {
      std::vector<TensorType> types;
      std::ranges::transform(inputs, std::back_inserter(types), &Tensor::type);
      add_plan(types);
    }
    return *executors.front();
  }

  // Changes nothing if it throws.
  void add_plan(const std::vector<TensorType>& inputs) {
    std::vector plans{loaded->plan_for(inputs)};
    size_t bytes = plans[0]->arena_bytes;
    for (size_t index = 0; index < std::min(executors.size(), max_plans - 1); ++index) {
      plans.push_back(executors[index]->plan());
      bytes = std::max(bytes, plans.back()->arena_bytes);
    }
    auto memory = arena && bytes == arena_bytes ? arena : os::allocate_pages(bytes);
    std::vector<std::unique_ptr<Executor>> rebuilt;
    rebuilt.reserve(plans.size());
    for (const auto& plan : plans) {
      rebuilt.push_back(std::make_unique<Executor>(plan, memory, loaded->pool));
    }
    executors = std::move(rebuilt);
    arena = std::move(memory);
    arena_bytes = bytes;
  }

  std::shared_ptr<Loaded> loaded;
  // The most recently used comes first. All share one arena, which fits the largest plan.
  std::vector<std::unique_ptr<Executor>> executors;
  std::shared_ptr<std::byte> arena;
  size_t arena_bytes = 0;
};

Engine::Engine(Model model, const Options& options) {
  if (const auto missing = missing_operators(model); !missing.empty()) {
    throw UnsupportedError("native does not implement {}", list_in_words(missing));
  }
  state_ = std::make_unique<State>(State{std::make_shared<Loaded>(std::move(model), options)});
}

Engine::Engine(std::shared_ptr<Loaded> loaded)
    : state_(std::make_unique<State>(State{std::move(loaded)})) {}

std::unique_ptr<Engine> Engine::share() const {
  return std::unique_ptr<Engine>(new Engine(state_->loaded));
}

Engine::~Engine() = default;

void Engine::prepare(const std::vector<TensorType>& inputs) {
  if (!state_->select(inputs, std::identity())) {
    state_->add_plan(inputs);
  }
}

const std::vector<Tensor>& Engine::run(std::span<const Tensor> inputs) {
  return state_->executor_for(inputs).run(inputs);
}

std::vector<StepProfile> Engine::profile(std::span<const Tensor> inputs) {
  Executor& executor = state_->executor_for(inputs);
  const std::vector<Step>& steps = executor.plan()->steps;
  std::vector<double> times_s(steps.size());
  executor.run(inputs, times_s);
  std::vector<StepProfile> profiles;
  profiles.reserve(steps.size());
  for (const Step& step : steps) {
    profiles.push_back({.node = step.node->describe(),
                        .method = step.routine.method,
                        .output = step.output_type,
                        .flops = step.routine.flops,
                        .bytes = step.operand_bytes + step.routine.packed_bytes,
                        .time_s = times_s[profiles.size()]});
  }
  return profiles;
}

// A plan does not keep its program, so the passes run again. Its steps are the operations that have
// work to do, in their order, and then the copies of inputs that are outputs too.
std::vector<StepOrigin> Engine::origins(std::span<const Tensor> inputs) {
  const Plan& plan = *state_->executor_for(inputs).plan();
  const Program program = state_->loaded->optimize(plan.inputs);
  std::map<ValueId, const Node*> producers;
  for (const Operation& operation : state_->loaded->lowered.operations) {
    producers[operation.outputs[0]] = operation.node;
  }
  std::vector<StepOrigin> origins;
  auto next = program.operations.begin();
  for (const Step& step : plan.steps) {
    next = std::find_if(next, program.operations.end(), [&](const Operation& operation) {
      return operation.node->outputs == step.node->outputs &&
             (operation.fast == &layout_change) == (step.routine.method == "layout");
    });
    const bool found = next != program.operations.end();
    origins.push_back(origin_of(step, found ? &*next++ : nullptr, producers));
  }
  return origins;
}

void Engine::time_steps(std::span<const Tensor> inputs, std::span<double> times_s) {
  Executor& executor = state_->executor_for(inputs);
  if (times_s.size() != executor.plan()->steps.size()) {
    throw InputError("there are {} steps to time, not {}", executor.plan()->steps.size(),
                     times_s.size());
  }
  executor.run(inputs, times_s);
}

MemoryUse Engine::memory_use() const {
  return {state_->executors.size(), state_->loaded->weights.bytes(), state_->arena_bytes};
}

std::string Engine::instruction_set() const {
  return std::string(state_->loaded->target.simd.name);
}

}  // namespace runoff::engine
