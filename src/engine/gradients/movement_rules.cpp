// The gradients of the operators that move, repeat or resample elements.
#include <algorithm>

#include "engine/gradients/backward.h"
#include "engine/ops/indexing.h"
#include "engine/ops/ops.h"
#include "engine/ops/padding.h"
#include "engine/ops/resize.h"

namespace runoff::engine::gradients {
namespace {

using Step = const Backward&;

ValueId sum_into(Step step, ValueId rows, ValueId indices, size_t axis) {
  return step.builder.emit(
      add_rows, {rows, indices},
      {{"axis", static_cast<int64_t>(axis)}, {"size", step.call.shape(0)[axis]}})[0];
}

void of_gather(Step step) {
  Shape shape = step.call.shape(0);
  const size_t axis = ops::resolve_axis(step.call.integer("axis", 0), shape.size());
  shape[axis] = element_count(step.call.shape(1));
  step.give(0, sum_into(step, step.builder.reshape(step.gradient(), shape), step.input(1), axis));
}

void of_transpose(Step step) {
  Shape order = ops::axis_range(0, step.call.shape(0).size());
  std::ranges::reverse(order);
  const Shape forward = step.call.node().get("perm", order);
  for (int64_t axis = 0; axis < std::ssize(forward); ++axis) {
    order[forward[axis]] = axis;
  }
  step.give(0, step.builder.transpose(step.gradient(), order));
}

void of_slice(Step step) {
  const Shape& shape = step.call.shape(0);
  ValueId slopes = step.gradient();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    // With these strides, the selection counts along this axis alone.
    Shape unit(shape.size(), 0);
    unit[axis] = 1;
    const ops::Selection part = ops::selection_of(step.call, unit);
    if (part.strides[axis] != 1) {
      Shape places = ops::axis_range(0, part.shape[axis]);
      for (int64_t& place : places) {
        place = part.first + place * part.strides[axis];
      }
      slopes = sum_into(step, slopes, step.builder.integers(places), axis);
    } else if (part.shape[axis] < shape[axis]) {
      Shape pads(2 * shape.size(), 0);
      pads[axis] = part.first;
      pads[shape.size() + axis] = shape[axis] - part.first - part.shape[axis];
      slopes = step.builder.emit("Pad", {slopes, step.builder.integers(pads)});
    }
  }
  step.give(0, slopes);
}

void of_concat(Step step) {
  const auto axis = static_cast<int64_t>(
      ops::resolve_axis(step.call.integer("axis", 0), step.call.shape(0).size()));
  int64_t first = 0;
  for (size_t slot = 0; slot < step.call.input_count(); ++slot) {
    const int64_t last = first + step.call.shape(slot)[axis];
    step.give(slot, step.builder.slice(step.gradient(), axis, first, last));
    first = last;
  }
}

void of_split(Step step) {
  Ids parts(step.call.output_count());
  for (size_t slot = 0; slot < parts.size(); ++slot) {
    parts[slot] = step.gradient(slot);
  }
  step.give(0, step.builder.concat(parts, step.call.integer("axis", 0)));
}

// The operation itself, run on the numbers of one axis's positions, tells where each comes from.
void of_pad(Step step) {
  Builder& builder = step.builder;
  const ops::Padding padding = ops::padding_of(step.call);
  if (step.wants(2)) {
    throw UnsupportedError("native has no gradient for the value that it pads with");
  }
  ValueId slopes = step.gradient();
  if (padding.mode == ops::Padding::Mode::constant) {
    Shape pads = ops::followed_by(padding.before, padding.after);
    std::ranges::transform(pads, pads.begin(), std::negate());
    return step.give(0, builder.emit("Pad", {slopes, builder.integers(pads)}));
  }
  for (size_t axis = 0; axis < padding.before.size(); ++axis) {
    if (padding.before[axis] != 0 || padding.after[axis] != 0) {
      const ValueId places =
          builder.emit("Pad",
                       {builder.counting(step.call.shape(0)[axis]),
                        builder.integers({padding.before[axis], padding.after[axis]})},
                       {{"mode", step.call.node().require<std::string>("mode")}});
      slopes = sum_into(step, slopes, places, axis);
    }
  }
  step.give(0, slopes);
}

// `shares` is [positions after resizing, positions before].
ValueId unresize(Step step, ValueId slopes, size_t axis, const Tensor& shares) {
  Builder& builder = step.builder;
  Shape order = ops::axis_range(0, builder.shape(slopes).size());
  std::swap(order[axis], order.back());
  return builder.transpose(
      builder.emit("MatMul", {builder.transpose(slopes, order), builder.constant(shares)}), order);
}

void of_resize(Step step) {
  const std::vector<ops::ResizeAxis> axes = ops::resize_axes(step.call);
  ValueId slopes = step.gradient();
  for (size_t index = 0; index < axes.size(); ++index) {
    const ops::ResizeAxis& axis = axes[index];
    if (axis.is_unchanged()) {
      continue;
    }
    Tensor shares(DType::float32, {axis.output, axis.input});
    for (int64_t at = 0; at < axis.output; ++at) {
      const ops::Sample sample = axis.sample(at);
      shares.data<float>()[at * axis.input + sample.low] += 1 - sample.weight;
      shares.data<float>()[at * axis.input + sample.high] += sample.weight;
    }
    slopes = unresize(step, slopes, index, shares);
  }
  step.give(0, slopes);
}

// Its filter's weights are what it makes of the identity matrix.
void of_resize_along(Step step) {
  constexpr size_t partial_slot = 4;
  const auto index = static_cast<size_t>(step.call.integer("along", 0));
  const ops::ResizeAxis axis = ops::resize_axes(step.call)[index];
  Tensor identity(DType::float32, ops::followed_by(Shape(index, 1), {axis.input, axis.input}));
  for (int64_t at = 0; at < axis.input; ++at) {
    identity.data<float>()[at * axis.input + at] = 1;
  }
  Operation probe = step.call.operation();
  probe.inputs[partial_slot] = step.builder.constant(identity);
  Node node = *probe.node;
  node.attributes.erase("extrapolation_value");
  probe.node = &node;
  Tensor shares(DType::float32, {axis.output, axis.input});
  std::array<const std::byte*, partial_slot + 1> inputs{};
  inputs[partial_slot] = identity.data();
  const std::array outputs{shares.data()};
  probe.definition->body.bind(step.call.of(probe)).kernel({inputs, outputs});
  step.give(partial_slot, unresize(step, step.gradient(), index, shares));
}

}  // namespace

std::vector<GradientRule> movement_rules() {
  return {
      {"Concat", of_concat},       {"Expand", [](Step step) { step.give(0, step.gradient()); }},
      {"Gather", of_gather},       {"Pad", of_pad},
      {"Resize", of_resize},       {"ResizeAlong", of_resize_along},
      {"Slice", of_slice},         {"Split", of_split},
      {"Transpose", of_transpose}, {"Upsample", of_resize},
  };
}

}  // namespace runoff::engine::gradients
