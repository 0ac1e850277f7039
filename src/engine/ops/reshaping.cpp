// Operators that read or change a shape and move no element.
#include <algorithm>

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

constexpr int64_t axes_become_input = 13;

Binding view(const Call& call, Shape sizes) {
  if (element_count(sizes) != element_count(call.shape(0))) {
    throw InputError("cannot reshape {} to {}", shape_text(call.shape(0)), shape_text(sizes));
  }
  return {.outputs = {{call.dtype(0), std::move(sizes)}}};
}

Ids dropout(const Call& call, Builder& builder) {
  const bool trains = call.has(2) && call.known_number(2).at<double>(0) != 0;
  if (trains && (!call.has(1) || call.known_number(1).at<double>(0) != 0)) {
    throw UnsupportedError("training_mode is not implemented");
  }
  if (call.output_count() == 1) {
    return {call.id(0)};
  }
  constexpr int64_t mask_becomes_bool = 10;
  const DType dtype = call.opset() < mask_becomes_bool ? call.dtype(0) : DType::boolean;
  return {call.id(0), builder.filled(call.shape(0), 1, dtype)};
}

Binding flatten(const Call& call) {
  const Shape& input = call.shape(0);
  const int64_t listed = call.integer("axis", 1);
  const size_t axis =
      listed == std::ssize(input) ? input.size() : resolve_axis(listed, input.size());
  return view(call, {span_of(input, 0, axis), span_of(input, axis, input.size())});
}

Binding reshape(const Call& call) {
  const Shape& input = call.shape(0);
  const bool zero_copies = !call.flag("allowzero");
  Shape sizes = call.integers(1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0 && zero_copies) {
      sizes[axis] = input[resolve_axis(static_cast<int64_t>(axis), input.size())];
    }
  }
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = 1;
    const int64_t others = element_count(sizes);
    if (others == 0) {
      throw InputError("a size of -1 beside a size of 0 is ambiguous");
    }
    *open = element_count(input) / others;
  }
  return view(call, std::move(sizes));
}

Binding squeeze(const Call& call) {
  const Shape& input = call.shape(0);
  const auto axes = call.integers("axes", 1, axes_become_input).value_or(Shape());
  const std::vector<bool> listed = mark_axes(axes, input.size());
  Shape sizes;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (listed[axis] && input[axis] != 1) {
      throw InputError("axis {} has size {}, not 1", axis, input[axis]);
    }
    if (axes.empty() ? input[axis] != 1 : !listed[axis]) {
      sizes.push_back(input[axis]);
    }
  }
  return view(call, std::move(sizes));
}

Binding unsqueeze(const Call& call) {
  const auto axes = call.integers("axes", 1, axes_become_input);
  if (!axes) {
    throw InputError("axes is missing");
  }
  auto next = call.shape(0).begin();
  Shape sizes;
  for (const bool inserted : mark_axes(*axes, call.shape(0).size() + axes->size())) {
    sizes.push_back(inserted ? 1 : *next++);
  }
  return view(call, std::move(sizes));
}

Binding read_shape(const Call& call) {
  const Shape& input = call.shape(0);
  const int64_t rank = std::ssize(input);
  const auto position = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = position(call.integer("start", 0));
  const int64_t end = std::max(start, position(call.integer("end", rank)));
  Tensor sizes =
      Tensor::of(DType::int64, {end - start}, Shape(input.begin() + start, input.begin() + end));
  return {.outputs = {sizes.type()}, .known = sizes};
}

Binding read_size(const Call& call) {
  const Tensor count = Tensor::of(DType::int64, {}, Shape{element_count(call.shape(0))});
  return {.outputs = {count.type()}, .known = count};
}

}  // namespace

Binding identity(const Call& call) {
  return view(call, call.shape(0));
}

Operators reshaping_operators() {
  return {
      {"Dropout", 7, 3, dropout, {.decisive = {1, 2}, .refuses = "training mode"}},
      {"Flatten", 1, 1, flatten},
      {"Identity", 1, 1, identity},
      {"Reshape", 5, 2, reshape, {.decisive = {1}}},
      {"Shape", 1, 1, read_shape, {.type_only = {0}, .keeps_halves = true}},
      {"Size", 1, 1, read_size, {.type_only = {0}, .keeps_halves = true}},
      {"Squeeze", 1, 2, squeeze, {.decisive = {1}}},
      {"Unsqueeze", 1, 2, unsqueeze, {.decisive = {1}}},
  };
}

}  // namespace runoff::engine::ops
