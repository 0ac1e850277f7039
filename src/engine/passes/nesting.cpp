// Lets channels-last values share memory with those that they are joined into or split from. The
// Concat, Split or Slice then finds them in place, and copies nothing.
#include <algorithm>

#include "engine/fast_kernel.h"
#include "engine/ops/axes.h"
#include "engine/ops/indexing.h"
#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

class Nesting {
 public:
  explicit Nesting(Program& program)
      : program_(program), homes_(program.values.size()), births_(program.values.size()) {
    for (ValueId id = 0; id < std::ssize(homes_); ++id) {
      homes_[id].whole = id;
    }
  }

  void run() {
    for (const Operation& operation : program_.operations) {
      ++now_;
      for (const ValueId output : operation.outputs) {
        births_[output] = now_;
      }
      if (operation.is_view() && may_nest(operation.outputs[0])) {
        homes_[operation.outputs[0]] = locate(operation.inputs[0]);
      }
      if (operation.fast == nullptr) {
        continue;
      }
      if (operation.is("Concat") && acts_on_channels(operation)) {
        nest_inputs(operation);
      } else if (operation.is("Split") && acts_on_channels(operation)) {
        nest_outputs(operation);
      } else if (operation.is("Slice")) {
        nest_slice(operation);
      }
    }
    for (ValueId id = 0; id < std::ssize(homes_); ++id) {
      if (const Home home = locate(id); home.whole != id) {
        const int64_t stride = channels(home.whole);
        program_.values[id].nest = {home.whole, home.first_channel, stride};
        program_.values[home.whole].nest = {home.whole, 0, stride};
      }
    }
  }

 private:
  struct Home {
    ValueId whole = no_value;
    int64_t first_channel = 0;
  };

  // Only fast kernels, which all heed the pixel stride, ever meet such a value.
  bool may_nest(ValueId id) const {
    const Value& value = program_.values[id];
    return value.layout == Layout::channels_last && !layouts_agree(value.type.shape);
  }

  int64_t channels(ValueId id) const { return program_.values[id].type.shape[1]; }

  bool acts_on_channels(const Operation& operation) const {
    const Call call(program_, operation);
    return ops::resolve_axis(call.integer("axis", 0), call.shape(0).size()) == 1;
  }

  // The outermost value that holds this one.
  // Each step shortens the way for the next search.
  Home locate(ValueId id) const {
    Home home{id};
    while (homes_[home.whole].whole != home.whole) {
      Home& next = homes_[home.whole];
      next = {homes_[next.whole].whole, next.first_channel + homes_[next.whole].first_channel};
      home = {next.whole, home.first_channel + next.first_channel};
    }
    return home;
  }

  void nest_outputs(const Operation& split) {
    int64_t first = 0;
    for (const ValueId output : split.outputs) {
      if (may_nest(split.inputs[0]) && may_nest(output)) {
        homes_[output] = {split.inputs[0], first};
      }
      first += channels(output);
    }
  }

  void nest_slice(const Operation& slice) {
    if (!may_nest(slice.inputs[0]) || !may_nest(slice.outputs[0])) {
      return;
    }
    const Call call(program_, slice);
    const Shape strides = call.input(0).strides();
    const ops::Selection selection = ops::selection_of(call, strides);
    Shape all_pixels = call.shape(0);
    all_pixels[1] = selection.shape[1];
    if (selection.shape == all_pixels && selection.strides == strides) {
      homes_[slice.outputs[0]] = {slice.inputs[0], selection.first};
    }
  }

  // Whether the inputs from this slot on begin with all the channels of `whole`, in their order.
  bool spell_out(const Operation& concat, size_t slot, ValueId whole) const {
    int64_t next = 0;
    for (; slot < concat.inputs.size() && next < channels(whole); ++slot) {
      const Home home = locate(concat.inputs[slot]);
      if (home.whole != whole || home.first_channel != next) {
        return false;
      }
      next += channels(concat.inputs[slot]);
    }
    return next == channels(whole);
  }

  // The whole takes its memory as soon as its first part is written. For a large image that skips
  // much of the network, a copy costs less than that.
  bool is_worth_nesting(ValueId part, ValueId whole) const {
    constexpr int64_t most_idle_operations = 16;
    constexpr size_t most_idle_bytes = size_t{16} << 20U;
    const size_t idle_bytes =
        program_.values[whole].type.byte_size() - program_.values[part].type.byte_size();
    return now_ - births_[part] <= most_idle_operations || idle_bytes <= most_idle_bytes;
  }

  void nest_inputs(const Operation& concat) {
    const ValueId output = concat.outputs[0];
    int64_t first = 0;
    for (size_t slot = 0; slot < concat.inputs.size(); ++slot) {
      const ValueId part = locate(concat.inputs[slot]).whole;
      if (part != output && may_nest(output) && may_nest(part) && spell_out(concat, slot, part) &&
          is_worth_nesting(part, output)) {
        homes_[part] = {output, first};
      }
      first += channels(concat.inputs[slot]);
    }
  }

  Program& program_;
  // For each value, one that is around it, or itself.
  mutable std::vector<Home> homes_;
  // In operations.
  std::vector<int64_t> births_;
  int64_t now_ = 0;
};

}  // namespace

void nest_channels(Program& program) {
  Nesting(program).run();
}

}  // namespace runoff::engine
