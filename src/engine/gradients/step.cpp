#include "engine/gradients/step.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "base/strided.h"
#include "engine/gradients/backward.h"
#include "engine/gradients/forward.h"
#include "engine/passes/passes.h"
#include "os/memory.h"

namespace runoff::engine::gradients {
namespace {

using Role = Variable::Role;

// Filters that only convolutions read are kept as their kernels want them.
std::set<std::string> plain_filters(const Graph& graph) {
  std::map<std::string, bool> is_plain;
  for (const Node& node : graph.nodes) {
    const bool convolves = node.op_type == "Conv" || node.op_type == "ConvTranspose";
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      bool& plain = is_plain.try_emplace(node.inputs[slot], true).first->second;
      plain = plain && convolves && slot == 1;
    }
  }
  std::set<std::string> names;
  for (const auto& [name, plain] : is_plain) {
    if (plain) {
      names.insert(name);
    }
  }
  return names;
}

Tensor zeros_on_pages(const TensorType& type) {
  const std::shared_ptr<std::byte> memory = os::allocate_pages(type.byte_size());
  std::fill_n(memory.get(), type.byte_size(), std::byte{0});
  return Tensor::view(type, memory.get(), memory);
}

class StepBuilder {
 public:
  StepBuilder(const Lesson& lesson, const std::vector<Variable>& variables, bool is_fed)
      : lesson_(lesson), variables_(variables), is_fed_(is_fed), program_(lower(lesson.model)) {
    // Lowering numbers the graph's inputs, and then its weights by name.
    const auto& weights = lesson.model.graph.weights;
    std::map<std::string_view, ValueId> ids;
    for (const auto& [name, stored] : weights) {
      ids.emplace(name, static_cast<ValueId>(program_.inputs.size() + ids.size()));
    }
    network_input_ = std::exchange(program_.inputs, {}).at(0);
    for (const Variable& variable : variables) {
      const bool is_weight = variable.role == Role::parameter || variable.role == Role::statistic;
      const ValueId id = is_weight ? ids.at(variable.name) : program_.add({});
      program_.values[id] = {.type = variable.tensor.type(), .layout = variable.layout};
      program_.inputs.push_back(id);
    }
    drop_dead_operations(program_);
    network_ = std::exchange(program_.operations, {});
  }

  Program scoring() {
    Builder builder(program_, {});
    serve(builder, "Batch");
    add_network(builder, input(scored_rows_slot), false);
    return std::move(program_);
  }

  Program step() {
    Builder builder(program_, {});
    serve(builder, "Batch");
    const ValueId rows = builder.emit(draw_batch, {input(clock_slot), input(rows_slot)},
                                      with_rule(lesson_.batching()))[0];
    add_network(builder, rows, true);
    const ValueId scores = program_.outputs[0];
    serve(builder, "Loss");
    Ids operands{scores, builder.emit("Gather", {input(targets_slot), rows})};
    if (const std::vector<float>& weights = lesson_.class_weights; !weights.empty()) {
      operands.push_back(
          builder.constant(Tensor::of(DType::float32, {std::ssize(weights)}, weights)));
    }
    const Ids losses = builder.emit(loss, operands, with_rule(lesson_.loss), 2);
    const bool clips = lesson_.update.clip > 0;
    ValueId rates = clips ? no_value : advance(builder, losses[0], no_value);
    const Ids gradients =
        differentiate(program_, builder, scores, losses[1], inputs_in(Role::parameter));
    serve(builder, "Update");
    if (clips) {
      Ids reached = gradients;
      std::erase(reached, no_value);
      rates = advance(builder, losses[0],
                      reached.empty() ? no_value : builder.emit(squared_norm, reached)[0]);
    }
    program_.outputs = {rates};
    add_updates(builder, gradients, rates);
    prune(program_);
    return std::move(program_);
  }

 private:
  ValueId input(size_t slot) const { return program_.inputs[slot]; }

  Ids inputs_in(Role role) const {
    Ids ids;
    for (size_t slot = 0; slot < variables_.size(); ++slot) {
      if (variables_[slot].role == role) {
        ids.push_back(input(slot));
      }
    }
    return ids;
  }

  void serve(Builder& builder, const std::string& name) {
    builder.serve(*program_.make_node({.op_type = name, .outputs = {name}}, {}));
  }

  void add_network(Builder& builder, ValueId rows, bool trains) {
    if (is_fed_) {
      program_.values[input(inputs_slot)].type.shape[0] = builder.shape(rows)[0];
    }
    ValueId batch =
        is_fed_ ? input(inputs_slot) : builder.emit("Gather", {input(inputs_slot), rows});
    if (lesson_.pictures) {
      batch =
          builder.emit(augment, {batch, input(clock_slot)},
                       with_rule(trains ? *lesson_.pictures : Augmentation(),
                                 {{"channels_first", int64_t{lesson_.channels_first ? 1 : 0}}}))[0];
    }
    batch = builder.cast(batch, lesson_.model.graph.inputs[0].dtype);
    for (Operation& operation : network_) {
      std::ranges::replace(operation.inputs, network_input_, batch);
    }
    add_forward(program_, builder, std::move(network_), trains ? input(clock_slot) : no_value);
    const Shape wanted{builder.shape(rows)[0], lesson_.loss.width};
    const ValueId scores = program_.outputs.at(0);
    if (element_count(builder.shape(scores)) != element_count(wanted)) {
      throw InputError("the network gives {} for a batch, where {} is needed",
                       shape_text(builder.shape(scores)), shape_text(wanted));
    }
    // The loss needs the rows, which these passes would drop if the network is fed.
    program_.outputs = {builder.reshape(builder.cast(scores, DType::float32), wanted), rows};
    simplify(program_);
    recognize_gelu(program_);
    recognize_normalization(program_);
    program_.outputs.pop_back();
  }

  ValueId advance(Builder& builder, ValueId mean_loss, ValueId norm) const {
    return builder.emit(advance_clock,
                        {input(clock_slot), input(rate_slot), mean_loss, input(tally_slot), norm},
                        with_rule(lesson_.update))[0];
  }

  void add_updates(Builder& builder, const Ids& gradients, ValueId rates) {
    const Ids parameters = inputs_in(Role::parameter);
    const Ids first = inputs_in(Role::first_moment);
    const Ids second = inputs_in(Role::second_moment);
    for (size_t index = 0; index < parameters.size(); ++index) {
      if (gradients[index] == no_value) {
        continue;
      }
      program_.outputs.push_back(builder.emit(
          update,
          {parameters[index], gradients[index], rates, first[index],
           second.empty() ? no_value : second[index]},
          {{"method", static_cast<int64_t>(lesson_.update.method)},
           {"decays", int64_t{weight_decays(builder.shape(parameters[index])) ? 1 : 0}}})[0]);
    }
  }

  const Lesson& lesson_;
  const std::vector<Variable>& variables_;
  bool is_fed_;
  Program program_;
  ValueId network_input_;
  std::vector<Operation> network_;
};

}  // namespace

Tensor stored_in(Layout layout, const Tensor& tensor) {
  Tensor copy = zeros_on_pages(tensor.type());
  const Shape& shape = tensor.shape();
  gather_strided(
      StridedWalk<1>(stored_shape(shape, layout), {stored_shape(strides_of(shape), layout)}),
      dtype_size(tensor.dtype()), tensor.data(), copy.data());
  return copy;
}

Tensor read_from(Layout layout, const Tensor& tensor) {
  Tensor copy(tensor.dtype(), tensor.shape());
  const Value stored{.type = tensor.type(), .layout = layout};
  gather_strided(StridedWalk<1>(tensor.shape(), {stored.strides()}), dtype_size(tensor.dtype()),
                 tensor.data(), copy.data());
  return copy;
}

std::vector<Variable> make_variables(const Lesson& lesson, Layout filter_layout) {
  std::vector<Variable> variables{
      {"clock", Role::counter, Tensor::of(DType::int64, {2}, Shape{0, lesson.seed})},
      {"rate", Role::counter, Tensor::of(DType::float32, {1}, std::vector{lesson.learning_rate})},
      {"tally", Role::counter, Tensor(DType::float64, {2})},
      {"inputs", Role::data, lesson.inputs},
      {"targets", Role::data, lesson.targets},
      {"rows", Role::data, lesson.rows},
      {"scored rows", Role::data, Tensor(DType::int64, {lesson.scoring_batch})}};
  const Graph& graph = lesson.model.graph;
  const std::set<std::string> filters = plain_filters(graph);
  const Method method = lesson.update.method;
  for (const std::string& name : lesson.parameters) {
    const Tensor values = graph.weights.at(name).load().cast(DType::float32);
    const bool is_filter = filters.contains(name) && values.shape().size() <= 4;
    const Layout layout = is_filter ? filter_layout : Layout::standard;
    variables.push_back({name, Role::parameter, stored_in(layout, values), layout});
    variables.push_back({name, Role::first_moment, zeros_on_pages(values.type()), layout});
    if (method == Method::adam || method == Method::adamw) {
      variables.push_back({name, Role::second_moment, zeros_on_pages(values.type()), layout});
    }
  }
  for (const std::string& name : lesson.statistics) {
    variables.push_back(
        {name, Role::statistic, graph.weights.at(name).load().cast(DType::float32).clone()});
  }
  return variables;
}

Program step_program(const Lesson& lesson, const std::vector<Variable>& variables, bool is_fed) {
  return StepBuilder(lesson, variables, is_fed).step();
}

Program scoring_program(const Lesson& lesson, const std::vector<Variable>& variables, bool is_fed) {
  return StepBuilder(lesson, variables, is_fed).scoring();
}

void hasten_updates(Program& program) {
  std::vector<ValueId> memory(program.values.size());
  std::iota(memory.begin(), memory.end(), 0);
  // For each value, twice the place of the last operation that writes it, and that reads it.
  std::vector<size_t> written(memory.size());
  std::vector<size_t> read(memory.size());
  std::vector<std::pair<size_t, Operation>> placed;
  for (Operation& operation : std::exchange(program.operations, {})) {
    const bool updates = operation.definition == &update;
    size_t place = updates ? read[operation.inputs[0]] + 1 : 2 * placed.size();
    for (const ValueId input : operation.inputs) {
      if (input != no_value && updates) {
        place = std::max(place, written[input] + 1);
      } else if (input != no_value) {
        read[memory[input]] = place;
      }
    }
    for (const ValueId output : operation.outputs) {
      written[output] = place;
      memory[output] = operation.is_view() ? memory[operation.inputs[0]] : output;
    }
    placed.emplace_back(place, std::move(operation));
  }
  std::ranges::stable_sort(placed, {}, &std::pair<size_t, Operation>::first);
  for (auto& [place, operation] : placed) {
    program.operations.push_back(std::move(operation));
  }
}

}  // namespace runoff::engine::gradients
