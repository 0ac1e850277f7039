// Layout assignment. Graph inputs, outputs and reference kernels have the standard layout.
#include <map>
#include <utility>

#include "engine/cpu/kernels.h"
#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

class LayoutAssignment {
 public:
  explicit LayoutAssignment(Program& program) : program_(program), uses_(program.count_uses()) {}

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
    merge_copies();
  }

 private:
  Layouts layouts_for(const Operation& operation) const {
    const Call call(program_, operation);
    // If others read the image too, one change of its layout may serve them all.
    if (operation.is_view() && uses_[operation.inputs[0]] == 1 && only_regroups_pixels(call)) {
      return {{call.input(0).layout}, call.input(0).layout};
    }
    return operation.fast == nullptr ? Layouts() : operation.fast->layouts(call);
  }

  // Such a view is one in either layout.
  static bool only_regroups_pixels(const Call& call) {
    const Shape& from = call.shape(0);
    const Shape& to = call.output().type.shape;
    return !layouts_agree(from) && !layouts_agree(to) && from[0] == to[0] && from[1] == to[1];
  }

  // A Concat can write either layout, so it takes over a change of layout that is its only reader.
  void merge_copies() {
    const std::vector<int64_t> uses = program_.count_uses();
    std::map<ValueId, Operation*> concats;
    for (Operation& operation : program_.operations) {
      if (operation.fast == &cpu::joining && operation.is("Concat")) {
        concats[operation.outputs[0]] = &operation;
      } else if (operation.fast == &layout_change && uses[operation.inputs[0]] == 1) {
        if (const auto found = concats.find(operation.inputs[0]); found != concats.end()) {
          found->second->outputs = std::exchange(operation.outputs, {});
        }
      }
    }
    std::erase_if(program_.operations,
                  [](const Operation& operation) { return operation.outputs.empty(); });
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
  std::vector<int64_t> uses_;
  // Each value's twin in the other layout.
  std::map<ValueId, ValueId> copies_;
};

}  // namespace

void assign_layouts(Program& program) {
  LayoutAssignment(program).run();
}

}  // namespace runoff::engine
