// A Conv that reads a nearest-neighbour Resize to twice the size works on the small image instead:
// a pointwise one before the Resize, and a 3x3 one with no Resize at all. If a Concat joins another
// image to the resized one, the Conv becomes the sum of two, one for each.
#include <algorithm>

#include "engine/cpu/kernels.h"
#include "engine/ops/axes.h"
#include "engine/ops/resize.h"
#include "engine/ops/window.h"
#include "engine/passes/passes.h"

namespace runoff::engine {
namespace {

bool doubles(const ops::ResizeAxis& axis) {
  if (axis.output != 2 * axis.input) {
    return false;
  }
  for (int64_t at = 0; at < axis.output; ++at) {
    const ops::Sample sample = axis.sample(at);
    if (sample.low != at / 2 || sample.weight != 0) {
      return false;
    }
  }
  return true;
}

// Whether it is dense, and a square of so many taps that keeps the image's size.
bool has_window(const Call& call, int64_t taps) {
  const ops::Window window = ops::convolution_window(call);
  const auto suits = [&](const ops::WindowAxis& axis) {
    return axis.kernel == taps && axis.stride == 1 && axis.dilation == 1 &&
           axis.pad_before == taps / 2 && axis.pad_after == taps / 2;
  };
  return call.integer("group", 1) == 1 && suits(window.height) && suits(window.width);
}

class Upsampling {
 public:
  explicit Upsampling(Program& program)
      : program_(program), uses_(program.count_uses()), producers_(program.values.size()) {}

  void run() {
    for (const Operation& operation : program_.operations) {
      producers_[operation.outputs[0]] = &operation;
      if (!rewrite(operation)) {
        result_.push_back(operation);
      }
    }
    program_.operations = std::move(result_);
    prune(program_);
  }

 private:
  // Null unless the value is made by this kernel, for one reader.
  const Operation* sole_source(ValueId id, const FastKernel& kernel) const {
    const Operation* producer = producers_[id];
    return producer != nullptr && producer->fast == &kernel && uses_[id] == 1 ? producer : nullptr;
  }

  // The image that this one doubles, or no_value.
  ValueId small_image(ValueId id) const {
    // With fewer there is little to save, and too few for a vector of Winograd's transforms.
    constexpr int64_t least_channels = 16;
    const Operation* resize = sole_source(id, cpu::resize);
    if (resize == nullptr || channels(id) < least_channels) {
      return no_value;
    }
    const std::vector<ops::ResizeAxis> axes = ops::resize_axes(Call(program_, *resize));
    return axes.size() == 4 && doubles(axes[2]) && doubles(axes[3]) ? resize->inputs[0] : no_value;
  }

  int64_t channels(ValueId id) const { return program_.values[id].type.shape[1]; }

  bool rewrite(Operation convolution) {
    const Call call(program_, convolution);
    if (convolution.fast != &cpu::convolution) {
      return false;
    }
    // Only a pointwise result is resized, and a residual would have to be added after that.
    const bool has_residual = call.has(residual_slot);
    if (!has_window(call, 3) && (!has_window(call, 1) || has_residual)) {
      return false;
    }
    if (const ValueId small = small_image(convolution.inputs[0]); small != no_value) {
      add_on_small_image(convolution, small);
      return true;
    }
    const Operation* concat = sole_source(convolution.inputs[0], cpu::joining);
    return concat != nullptr && !has_residual && split_in_two(convolution, *concat);
  }

  bool split_in_two(Operation convolution, const Operation& concat) {
    const Call call(program_, concat);
    if (!concat.is("Concat") || concat.inputs.size() != 2 ||
        ops::resolve_axis(call.integer("axis", 0), call.shape(0).size()) != 1) {
      return false;
    }
    const size_t slot = small_image(concat.inputs[0]) != no_value ? 0 : 1;
    const ValueId small = small_image(concat.inputs[slot]);
    if (small == no_value) {
      return false;
    }
    const std::array<int64_t, 2> first_channels{0, channels(concat.inputs[0])};
    Operation partial = convolution;
    partial.inputs.resize(2);
    partial.outputs = {program_.add({.type = program_.values[convolution.outputs[0]].type})};
    partial.fused = {.scale = convolution.fused.scale, .first_channel = first_channels[slot]};
    add_on_small_image(partial, small);

    convolution.inputs.resize(residual_slot + 1, no_value);
    convolution.inputs[0] = concat.inputs[1 - slot];
    convolution.inputs[residual_slot] = partial.outputs[0];
    convolution.fused.first_channel = first_channels[1 - slot];
    result_.push_back(std::move(convolution));
    return true;
  }

  void add_on_small_image(Operation convolution, ValueId small) {
    convolution.inputs[0] = small;
    if (has_window(Call(program_, convolution), 3)) {
      convolution.fused.doubles_input = true;
      result_.push_back(std::move(convolution));
      return;
    }
    TensorType type = program_.values[small].type;
    type.shape[1] = channels(convolution.outputs[0]);
    const Operation resize{.node = convolution.node,
                           .inputs = {program_.add({.type = type})},
                           .outputs = convolution.outputs,
                           .fast = &cpu::doubling};
    convolution.outputs = resize.inputs;
    result_.push_back(std::move(convolution));
    result_.push_back(resize);
  }

  Program& program_;
  std::vector<int64_t> uses_;
  std::vector<const Operation*> producers_;
  std::vector<Operation> result_;
};

}  // namespace

void convolve_before_upsampling(Program& program) {
  Upsampling(program).run();
}

}  // namespace runoff::engine
