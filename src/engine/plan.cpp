#include "engine/plan.h"

#include <algorithm>
#include <utility>

#include "engine/arena.h"
#include "engine/thread_pool.h"
#include "engine/weight_cache.h"

namespace runoff::engine {
namespace {

void list_ends(const Operation& operation, const Program& program, std::vector<const Node*>& ends) {
  for (const Operation& stage : operation.stages) {
    list_ends(stage, program, ends);
  }
  ends.push_back(operation.node);
  if (const Node* source = program.values[operation.outputs[0]].source) {
    ends.push_back(source);
  }
}

Step describe_step(const Operation& operation, const Program& program) {
  Step step{.node = operation.node, .output_type = program.values[operation.outputs[0]].type};
  if (operation.fast == &layout_change) {
    step.op_type = "Reorder";
    return step;
  }
  const Operator* definition = operation.definition;
  const bool keeps_name = definition == nullptr || definition->traits.is_internal ||
                          operation.node->op_type == "BatchNormalization";
  step.op_type = keeps_name ? operation.node->op_type : definition->name;
  list_ends(operation, program, step.ends);
  return step;
}

// Until finish(), a place in the arena holds the number of its block instead of an offset.
class Planner {
 public:
  Planner(const Program& program, const Target& target)
      : program_(program), target_(target), places_(program.values.size()) {
    plan_.made_nodes = program.made_nodes;
    plan_.device = target.device;
    for (const ValueId input : program.inputs) {
      places_[input] = {Place::Kind::input, plan_.inputs.size()};
      plan_.inputs.push_back(program.values[input].type);
    }
    for (const Operation& operation : program.operations) {
      blaming(*operation.node, [&] { add_operation(operation); });
    }
    for (const ValueId output : program.outputs) {
      copy_if_input(output);
    }
    for (const ValueId output : program.outputs) {
      plan_.outputs.push_back({program.values[output].type, read(output)});
    }
  }

  Plan finish() {
    const ArenaLayout layout = lay_out(blocks_);
    const auto settle = [&](Place& place) {
      if (place.kind == Place::Kind::arena) {
        place.at = layout.offsets[place.at] + std::exchange(place.inset, 0);
      }
    };
    for (Step& step : plan_.steps) {
      std::ranges::for_each(step.inputs, settle);
      std::ranges::for_each(step.outputs, settle);
      settle(step.shared_scratch);
    }
    for (Plan::Output& output : plan_.outputs) {
      settle(output.place);
    }
    plan_.thread_scratch_offset = layout.bytes;
    plan_.arena_bytes = layout.bytes + plan_.thread_scratch_bytes * target_.pool.threads();
    return std::move(plan_);
  }

 private:
  size_t bytes_of(ValueId id) const { return program_.values[id].type.byte_size(); }

  Place allocate(size_t bytes) {
    blocks_.push_back({bytes, plan_.steps.size(), plan_.steps.size()});
    return {Place::Kind::arena, blocks_.size() - 1};
  }

  // Keeps the value alive for the next step.
  Place read(ValueId id) {
    Place& place = places_[id];
    if (place.kind == Place::Kind::nowhere) {
      place = {Place::Kind::constant, plan_.constants.size()};
      const Value& value = program_.values[id];
      plan_.constants.push_back(target_.weights.loaded(value.constant));
    } else if (place.kind == Place::Kind::arena) {
      blocks_[place.at].last_step = plan_.steps.size();
    }
    return place;
  }

  // A Gather copies bytes, so its table may stay unaligned in the file, and only the rows that are
  // used take memory.
  Place read_operand(const Call& call, size_t slot) {
    const Constant& table = call.input(slot).constant;
    if (slot != 0 || !call.operation().is("Gather") || !table || !is_plain(table->type.dtype) ||
        table->raw.empty()) {
      return read(call.id(slot));
    }
    table->require_unchanged();
    plan_.constants.push_back(Tensor::view(table->type, table->raw.data(), table));
    return {Place::Kind::constant, plan_.constants.size() - 1};
  }

  // The first part to be written brings the memory of the whole with it.
  Place write(ValueId id) {
    const Nest nest = program_.values[id].nest.value_or(Nest{id, 0, 0});
    if (places_[nest.whole].kind == Place::Kind::nowhere) {
      places_[nest.whole] = allocate(bytes_of(nest.whole));
    }
    places_[id] = read(nest.whole);
    places_[id].inset = nest.first_channel * sizeof(float);
    return places_[id];
  }

  void add_operation(const Operation& operation) {
    if (operation.is_view()) {
      places_[operation.outputs[0]] = read(operation.inputs[0]);
      return;
    }
    const Call call(program_, operation);
    Step step = describe_step(operation, program_);
    for (const ValueId output : operation.outputs) {
      step.outputs.push_back(write(output));
      step.operand_bytes += bytes_of(output);
    }
    if (step.operand_bytes == 0) {
      return;
    }
    const bool packs = operation.fast != nullptr && operation.fast->fused_axis;
    for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
      const bool is_read = call.has(slot) && (!packs || slot == 0 || slot == residual_slot);
      step.inputs.push_back(is_read ? read_operand(call, slot) : Place());
      step.operand_bytes += is_read ? bytes_of(operation.inputs[slot]) : 0;
    }
    step.routine = operation.fast == nullptr
                       ? Routine{operation.kernel, "reference", {operation.scratch_bytes}}
                       : operation.fast->prepare(call, target_);
    if (!step.routine.kernel) {
      return;
    }
    const Scratch& scratch = step.routine.scratch;
    step.shared_scratch = allocate(scratch.shared_bytes);
    plan_.thread_scratch_bytes =
        std::max(plan_.thread_scratch_bytes, round_up(scratch.thread_bytes, tensor_alignment));
    plan_.steps.push_back(std::move(step));
  }

  // The caller may free or reuse its inputs while it still reads the outputs. A device has copies.
  void copy_if_input(ValueId output) {
    if (places_[output].kind != Place::Kind::input || target_.device != nullptr) {
      return;
    }
    static const Node node{.op_type = "Identity", .name = "output"};
    const size_t bytes = bytes_of(output);
    const Kernel copy = [bytes](const Buffers& buffers) {
      std::copy_n(buffers.inputs[0], bytes, buffers.outputs[0]);
    };
    const Place source = std::exchange(places_[output], allocate(bytes));
    plan_.steps.push_back({.node = &node,
                           .routine = {copy, "copy"},
                           .inputs = {source},
                           .outputs = {places_[output]},
                           .output_type = program_.values[output].type,
                           .operand_bytes = 2 * bytes,
                           .op_type = "Identity"});
  }

  const Program& program_;
  const Target& target_;
  Plan plan_;
  std::vector<Place> places_;
  std::vector<Block> blocks_;
};

}  // namespace

bool Plan::suits(std::span<const Tensor> given) const {
  return std::ranges::equal(given, inputs, {}, &Tensor::type) &&
         std::ranges::all_of(pins, [&](const Pin& pin) {
           return as_text(given[pin.input].bytes()) == as_text(pin.value.bytes());
         });
}

Plan make_plan(const Program& program, const Target& target) {
  return Planner(program, target).finish();
}

}  // namespace runoff::engine
