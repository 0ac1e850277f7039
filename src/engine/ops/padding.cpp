#include "engine/ops/padding.h"

#include <algorithm>

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

using Mode = Padding::Mode;

constexpr int64_t pads_become_input = 11;
constexpr size_t value_slot = 2;

// The place in an axis of `size` elements that stands for `position`, or -1 for the constant.
int64_t source_of(int64_t position, int64_t size, Mode mode) {
  const auto modulo = [position](int64_t period) { return (position % period + period) % period; };
  switch (mode) {
    case Mode::constant:
      return position >= 0 && position < size ? position : -1;
    case Mode::edge:
      return std::clamp<int64_t>(position, 0, size - 1);
    case Mode::wrap:
      return modulo(size);
    default:
      return size == 1 ? 0 : size - 1 - std::abs(modulo(2 * (size - 1)) - (size - 1));
  }
}

struct Pad {
  Padding padding;
  Shape input;
  Shape output;
  // The constant, unless an input gives it.
  Tensor fallback;

  // The index in the input, or -1.
  int64_t source(int64_t index) const {
    int64_t found = 0;
    int64_t stride = 1;
    for (size_t axis = input.size(); axis-- > 0;) {
      const int64_t position = index % output[axis] - padding.before[axis];
      const int64_t place = source_of(position, input[axis], padding.mode);
      if (place < 0) {
        return -1;
      }
      found += place * stride;
      stride *= input[axis];
      index /= output[axis];
    }
    return found;
  }

  void operator()(const Buffers& buffers) const {
    const auto* given = buffers.input<std::byte>(value_slot);
    const std::byte* value = given == nullptr ? fallback.data() : given;
    const size_t size = fallback.bytes().size();
    const int64_t count = element_count(output);
    for (int64_t index = 0; index < count; ++index) {
      const int64_t found = source(index);
      std::copy_n(found < 0 ? value : buffers.inputs[0] + found * size, size,
                  buffers.outputs[0] + index * size);
    }
  }
};

std::optional<float> known_value(const Call& call) {
  if (!call.has(value_slot)) {
    return call.node().get("value", 0.0F);
  }
  const Value& value = call.input(value_slot);
  if (value.type.dtype != call.dtype(0) || element_count(value.type.shape) != 1) {
    throw InputError("the constant must be one {}, not {}", dtype_name(call.dtype(0)),
                     value.type.describe());
  }
  return value.constant ? std::optional(value.load().at<float>(0)) : std::nullopt;
}

Binding pad(const Call& call) {
  const Padding padding = padding_of(call);
  const Shape& input = call.shape(0);
  Shape output = input;
  bool changes = false;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    output[axis] += padding.before[axis] + padding.after[axis];
    changes = changes || padding.before[axis] != 0 || padding.after[axis] != 0;
    if (input[axis] == 0 && output[axis] != 0 && padding.mode != Mode::constant) {
      throw InputError("axis {} is empty, so only a constant can pad it", axis);
    }
  }
  if (!changes) {
    return identity(call);
  }
  const Tensor fallback = Tensor::of(call.dtype(0), {}, std::vector{padding.value.value_or(0)});
  return {{{call.dtype(0), output}}, Pad{padding, input, output, fallback}};
}

Ids center_crop_pad(const Call& call, Builder& builder) {
  const Shape& input = call.shape(0);
  const Shape axes = call.node().get("axes", axis_range(0, input.size()));
  const Shape sizes = call.integers(1);
  call.require_shape(1, {std::ssize(axes)});
  element_count(sizes);  // Throws if it is past the limits.
  Shape amounts(2 * axes.size());
  for (size_t entry = 0; entry < axes.size(); ++entry) {
    const int64_t growth = sizes[entry] - input[resolve_axis(axes[entry], input.size())];
    amounts[entry] = growth / 2;
    amounts[axes.size() + entry] = growth - growth / 2;
  }
  return {builder.emit("Pad",
                       {call.id(0), builder.integers(amounts), no_value, builder.integers(axes)})};
}

}  // namespace

Padding padding_of(const Call& call) {
  const size_t rank = call.shape(0).size();
  const Shape amounts = call.integers("pads", 1, pads_become_input).value_or(Shape());
  const Shape axes = call.has(3) ? call.integers(3) : axis_range(0, rank);
  mark_axes(axes, rank);
  if (amounts.size() != 2 * axes.size()) {
    throw InputError("pads has {} values instead of {}", amounts.size(), 2 * axes.size());
  }
  Padding padding{static_cast<Mode>(call.choice("mode", {"constant", "reflect", "edge", "wrap"})),
                  Shape(rank), Shape(rank), known_value(call)};
  for (const int64_t amount : amounts) {
    if (amount < -max_elements || amount > max_elements) {
      throw InputError("pads holds {}, which is beyond 2^40", amount);
    }
    if (amount < 0 && padding.mode != Mode::constant) {
      throw UnsupportedError("negative pads are implemented in mode \"constant\" only");
    }
  }
  for (size_t entry = 0; entry < axes.size(); ++entry) {
    const size_t axis = resolve_axis(axes[entry], rank);
    padding.before[axis] = amounts[entry];
    padding.after[axis] = amounts[axes.size() + entry];
  }
  return padding;
}

Operators padding_operators() {
  return {
      {"CenterCropPad", 18, 2, center_crop_pad, {.decisive = {1}}},
      {"Pad",
       2,
       4,
       pad,
       {.decisive = {1, 3}, .refuses = "negative pads unless the mode is constant"}},
  };
}

}  // namespace runoff::engine::ops
