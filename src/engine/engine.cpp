#include "engine/engine.h"

#include <set>

#include "engine/operator.h"
#include "engine/passes/passes.h"

namespace runoff::engine {

std::vector<std::string> instruction_sets() {
  return {"portable"};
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

struct Engine::State {
  Model model;
  Program lowered;
  std::optional<std::vector<TensorType>> types;
  Program program;
  std::vector<Tensor> values;
  std::vector<Tensor> outputs;
};

Engine::Engine(Model model, const Options& /*options*/) : state_(std::make_unique<State>()) {
  if (const auto missing = missing_operators(model); !missing.empty()) {
    throw UnsupportedError("native does not implement {}", list_in_words(missing));
  }
  state_->model = std::move(model);
  state_->lowered = lower(state_->model);
}

Engine::~Engine() = default;

void Engine::prepare(const std::vector<TensorType>& inputs) {
  if (state_->types == inputs) {
    return;
  }
  if (inputs.size() != state_->lowered.inputs.size()) {
    throw InputError("the model takes {}", counted(std::ssize(state_->lowered.inputs), "input"));
  }
  Program program = state_->lowered;
  infer_and_fold(program, inputs);
  std::vector<Tensor> values;
  const std::vector<int64_t> uses = program.count_uses();
  for (const Value& value : program.values) {
    const bool needed = value.constant && uses[values.size()] > 0;
    values.push_back(needed ? value.load() : Tensor());
  }
  state_->values = std::move(values);
  state_->program = std::move(program);
  state_->types = inputs;
}

const std::vector<Tensor>& Engine::run(std::span<const Tensor> inputs) {
  std::vector<TensorType> types;
  for (const Tensor& input : inputs) {
    types.push_back(input.type());
  }
  prepare(types);
  const Program& program = state_->program;
  std::vector<Tensor> values = state_->values;
  for (size_t index = 0; index < inputs.size(); ++index) {
    values[program.inputs[index]] = inputs[index];
  }
  for (const Operation& operation : program.operations) {
    const TensorType& type = program.values[operation.outputs[0]].type;
    Tensor& result = values[operation.outputs[0]];
    if (operation.is_view()) {
      result = values[operation.inputs[0]].reshaped(type.shape);
      continue;
    }
    std::vector<const std::byte*> operands;
    for (const ValueId input : operation.inputs) {
      operands.push_back(input == no_value ? nullptr : values[input].data());
    }
    result = Tensor(type.dtype, type.shape);
    std::byte* output = result.data();
    if (result.size() > 0) {
      blaming(*operation.node, [&] { operation.kernel({operands, {&output, 1}}); });
    }
  }
  state_->outputs.clear();
  for (const ValueId output : program.outputs) {
    state_->outputs.push_back(values[output]);
  }
  return state_->outputs;
}

std::string Engine::instruction_set() const {
  return "portable";
}

}  // namespace runoff::engine
