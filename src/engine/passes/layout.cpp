// Layout assignment. Graph inputs, outputs and reference kernels have the standard layout.
#include <map>
#include <utility>

#include "engine/fast_kernel.h"
#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

class LayoutAssignment {
 public:
  explicit LayoutAssignment(Program& program) : program_(program) {}

  void run() {
    std::vector<Operation> operations = std::exchange(program_.operations, {});
    std::vector<const Node*> producers(program_.values.size());
    for (Operation& operation : operations) {
      Layouts wanted = layouts_for(operation);
      wanted.inputs.resize(operation.inputs.size(), Layout::standard);
      for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
        operation.inputs[slot] =
            in_layout(operation.inputs[slot], wanted.inputs[slot], operation.node);
      }
      for (const ValueId output : operation.outputs) {
        program_.values[output].layout = wanted.output;
        producers[output] = operation.node;
      }
      program_.operations.push_back(std::move(operation));
    }
    for (ValueId& output : program_.outputs) {
      output = in_layout(output, Layout::standard, producers[output]);
    }
  }

 private:
  Layouts layouts_for(const Operation& operation) const {
    return operation.fast == nullptr ? Layouts()
                                     : operation.fast->layouts(Call(program_, operation));
  }

  ValueId in_layout(ValueId id, Layout layout, const Node* node) {
    if (id == no_value || program_.values[id].layout == layout ||
        layouts_agree(program_.values[id].type.shape)) {
      return id;
    }
    const auto [copy, is_new] = copies_.try_emplace(id);
    if (is_new) {
      copy->second = program_.add({.type = program_.values[id].type, .layout = layout});
      program_.operations.push_back(
          {.node = node, .inputs = {id}, .outputs = {copy->second}, .fast = &layout_change});
    }
    return copy->second;
  }

  Program& program_;
  // Each value's twin in the other layout.
  std::map<ValueId, ValueId> copies_;
};

}  // namespace

void assign_layouts(Program& program) {
  LayoutAssignment(program).run();
}

}  // namespace runoff::engine
