#include "engine/procedure.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

bool is_eager(const Operation& operation) {
  return operation.definition->body.perform != nullptr;
}

// The inputs whose values count, as opposed to their types alone.
template <class Visit>
void each_value_read(const Operation& operation, Visit visit) {
  for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
    if (operation.inputs[slot] != no_value && !operation.definition->traits.type_only.has(slot)) {
      visit(operation.inputs[slot], operation.definition->traits.decisive.has(slot));
    }
  }
}

// For each stage, its first operation, and then the number of all.
std::vector<size_t> find_cuts(const Program& program) {
  // Whether a plan can compute it beforehand: from constants, shapes and values pinned already.
  std::vector<bool> foreseen(program.values.size());
  // The number of stages that had begun when it was made.
  std::vector<size_t> births(program.values.size());
  std::vector<size_t> cuts;
  bool is_open = false;
  for (size_t index = 0; index < program.operations.size(); ++index) {
    const Operation& operation = program.operations[index];
    bool joins = is_open && !is_eager(operation);
    bool is_foreseen = !is_eager(operation);
    each_value_read(operation, [&](ValueId input, bool decides) {
      if (foreseen[input] || program.values[input].constant) {
        return;
      }
      joins = joins && !(decides && births[input] == cuts.size());
      foreseen[input] = decides;
      is_foreseen = is_foreseen && decides;
    });
    if (!joins) {
      cuts.push_back(index);
    }
    is_open = !is_eager(operation);
    for (const ValueId output : operation.outputs) {
      foreseen[output] = is_foreseen;
      births[output] = cuts.size();
    }
  }
  cuts.push_back(program.operations.size());
  return cuts;
}

std::vector<bool> find_pinned(const Program& program) {
  std::vector<bool> needed(program.values.size());
  for (size_t index = program.operations.size(); index-- > 0;) {
    const Operation& operation = program.operations[index];
    const bool is_needed =
        std::ranges::any_of(operation.outputs, [&](ValueId id) -> bool { return needed[id]; });
    each_value_read(operation, [&](ValueId input, bool decides) {
      needed[input] = needed[input] || decides || is_needed;
    });
  }
  std::vector<bool> pinned;
  pinned.reserve(program.inputs.size());
  for (const ValueId input : program.inputs) {
    pinned.push_back(needed[input]);
  }
  return pinned;
}

class Staging {
 public:
  Staging(Program& program, const Inference& settings)
      : program_(program), settings_(settings), unread_(program.count_uses()) {}

  Procedure run(const std::vector<size_t>& cuts) {
    for (const ValueId input : program_.inputs) {
      procedure_.inputs.push_back(register_of(input));
    }
    for (size_t index = 0; index + 1 < cuts.size(); ++index) {
      const auto part =
          std::span(program_.operations).subspan(cuts[index], cuts[index + 1] - cuts[index]);
      procedure_.stages.push_back(is_eager(part[0]) ? eager_stage(part[0]) : planned_stage(part));
    }
    for (const ValueId output : program_.outputs) {
      procedure_.outputs.push_back(register_of(output));
    }
    procedure_.made_nodes = program_.made_nodes;
    return std::move(procedure_);
  }

 private:
  Register register_of(ValueId id) {
    if (id == no_value) {
      return no_register;
    }
    const auto next = static_cast<Register>(procedure_.registers.size());
    const auto [found, is_new] = registers_.try_emplace(id, next);
    if (is_new) {
      const Value& value = program_.values[id];
      procedure_.registers.push_back(value.constant ? Datum(value.load()) : Datum());
    }
    return found->second;
  }

  Stage eager_stage(const Operation& operation) {
    Stage stage{.eager = operation};
    Ids inputs = operation.inputs;
    for (const auto& body : operation.bodies) {
      stage.bodies.push_back(
          blaming(*operation.node, [&] { return body_procedure(*body, inputs); }));
    }
    for (const ValueId input : inputs) {
      stage.inputs.push_back(register_of(input));
      stage.spends.push_back(input != no_value && --unread_[input] == 0);
    }
    for (const ValueId output : operation.outputs) {
      stage.outputs.push_back(register_of(output));
    }
    stage.eager_step = {.node = operation.node,
                        .routine = {.method = "eager"},
                        .op_type = operation.definition->name,
                        .ends = {operation.node}};
    return stage;
  }

  // A captured constant becomes the body's own, so that it can be folded and packed there.
  Procedure body_procedure(const Subgraph& body, Ids& inputs) const {
    Program program = body.program;
    const size_t own = body.graph->inputs.size();
    for (size_t slot = own; slot < program.inputs.size(); ++slot) {
      ValueId& captured = inputs[body.first_capture + slot - own];
      if (program_.values[captured].constant) {
        program.values[std::exchange(program.inputs[slot], no_value)] = program_.values[captured];
        captured = no_value;
      }
    }
    Inference settings = settings_;
    settings.is_conditional = true;
    return make_procedure(std::move(program), settings, false);
  }

  // Its program numbers the values anew, so that planning it takes time for its own size only.
  Stage planned_stage(std::span<Operation> operations) {
    Stage stage;
    Program& part = stage.program;
    std::unordered_map<ValueId, ValueId> local;
    Ids taken;
    Ids made;
    for (Operation& operation : operations) {
      for (ValueId& input : operation.inputs) {
        if (input == no_value) {
          continue;
        }
        --unread_[input];
        if (!local.contains(input)) {
          local[input] = part.add(program_.values[input]);
          if (!program_.values[input].constant) {
            part.inputs.push_back(local[input]);
            taken.push_back(input);
          }
        }
        input = local[input];
      }
      for (ValueId& output : operation.outputs) {
        made.push_back(output);
        output = local[made.back()] = part.add({});
      }
      part.operations.push_back(std::move(operation));
    }
    for (const ValueId input : taken) {
      stage.inputs.push_back(register_of(input));
      stage.spends.push_back(unread_[input] == 0);
    }
    for (const ValueId output : made) {
      if (unread_[output] > 0) {
        part.outputs.push_back(local[output]);
        stage.outputs.push_back(register_of(output));
      }
    }
    stage.pinned = find_pinned(part);
    return stage;
  }

  Program& program_;
  const Inference& settings_;
  // For each value, the uses that later stages and the outputs make of it.
  std::vector<int64_t> unread_;
  std::unordered_map<ValueId, Register> registers_;
  Procedure procedure_;
};

}  // namespace

Procedure make_procedure(Program program, const Inference& settings, bool takes_tensors) {
  drop_dead_operations(program);
  fold_constants(program, settings);
  drop_dead_operations(program);
  const std::vector<size_t> cuts = find_cuts(program);
  if (!takes_tensors || cuts.size() > 2 || std::ranges::any_of(program.operations, is_eager)) {
    return Staging(program, settings).run(cuts);
  }
  Procedure procedure{.stages = std::vector<Stage>(1), .is_plain = true};
  procedure.made_nodes = std::exchange(program.made_nodes, {});
  procedure.stages[0].pinned = find_pinned(program);
  procedure.stages[0].program = std::move(program);
  return procedure;
}

}  // namespace runoff::engine
