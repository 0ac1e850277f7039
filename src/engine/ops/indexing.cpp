// Operators that copy elements of any type to other places.
#include "engine/ops/indexing.h"

#include <algorithm>

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

struct SliceRange {
  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;
};

SliceRange resolve_slice(int64_t size, int64_t start, int64_t end, int64_t step) {
  if (step == 0) {
    throw InputError("a step is 0");
  }
  if (size == 0) {
    return {};
  }
  // Any longer step also takes one element, and this one cannot overflow a stride.
  step = std::clamp(step, -size, size);
  start = start < 0 ? start + size : start;
  end = end < 0 ? end + size : end;
  const bool forwards = step > 0;
  start = std::clamp<int64_t>(start, 0, forwards ? size : size - 1);
  end = forwards ? std::clamp<int64_t>(end, 0, size) : std::clamp<int64_t>(end, -1, size - 1);
  const int64_t distance = std::max<int64_t>(forwards ? end - start : start - end, 0);
  return {start, divide_up(distance, std::abs(step)), step};
}

Selection transposition(const Call& call, const Shape& strides) {
  const size_t rank = call.shape(0).size();
  Shape reversed;
  for (int64_t axis = std::ssize(call.shape(0)); axis-- > 0;) {
    reversed.push_back(axis);
  }
  const Shape listed = call.node().get("perm", reversed);
  if (!std::ranges::is_permutation(listed, reversed)) {
    throw InputError("perm does not list each of {} axes once", rank);
  }
  Selection selection;
  for (const int64_t axis : listed) {
    selection.shape.push_back(call.shape(0)[axis]);
    selection.strides.push_back(strides[axis]);
  }
  return selection;
}

Selection slicing(const Call& call, const Shape& strides) {
  constexpr int64_t bounds_become_inputs = 10;
  const auto starts = call.integers("starts", 1, bounds_become_inputs);
  const auto ends = call.integers("ends", 2, bounds_become_inputs);
  const auto axes = call.integers("axes", 3, bounds_become_inputs);
  const auto steps = call.integers("steps", 4, bounds_become_inputs);
  if (!starts || !ends || ends->size() != starts->size() ||
      (axes && axes->size() != starts->size()) || (steps && steps->size() != starts->size())) {
    throw InputError("starts, ends, axes and steps must be lists of one length");
  }
  Selection output{call.shape(0), strides};
  if (axes) {
    mark_axes(*axes, output.shape.size());
  }
  for (int64_t entry = 0; entry < std::ssize(*starts); ++entry) {
    const size_t axis = resolve_axis(axes ? (*axes)[entry] : entry, output.shape.size());
    const SliceRange range = resolve_slice(output.shape[axis], (*starts)[entry], (*ends)[entry],
                                           steps ? (*steps)[entry] : 1);
    output.first += range.first * strides[axis];
    output.strides[axis] *= range.step;
    output.shape[axis] = range.count;
  }
  return output;
}

Selection expansion(const Call& call, const Shape& strides) {
  const Shape& input = call.shape(0);
  const Shape shape = broadcast_shapes(input, call.integers(1));
  return {shape, broadcast_strides(input, shape, strides)};
}

Shape split_sizes(const Call& call, int64_t size) {
  constexpr int64_t sizes_become_input = 13;
  const auto count = static_cast<int64_t>(call.output_count());
  Shape sizes = call.integers("split", 1, sizes_become_input).value_or(Shape());
  if (sizes.empty()) {
    sizes.assign(count, divide_up(size, count));
    // Only with this attribute may the last part be shorter.
    if (call.node().find<int64_t>("num_outputs") != nullptr) {
      sizes.back() = size - (count - 1) * sizes[0];
    }
  }
  int64_t rest = size;
  for (const int64_t part : sizes) {
    rest = part < 0 || part > rest ? -1 : rest - part;
  }
  if (rest != 0 || std::ssize(sizes) != count || call.integer("num_outputs", count) != count) {
    throw InputError("an axis of size {} does not split into {} of the sizes asked for", size,
                     counted(count, "output"));
  }
  return sizes;
}

Binding copy_selection(const Call& call, const Selection& selection) {
  const StridedWalk<1> walk(selection.shape, {selection.strides});
  const size_t size = dtype_size(call.dtype(0));
  return {{{call.dtype(0), selection.shape}},
          [walk, size, first = selection.first](const Buffers& buffers) {
            gather_strided(walk, size, buffers.inputs[0] + first * size, buffers.outputs[0]);
          }};
}

Binding bind_selection(const Call& call) {
  const Shape strides = strides_of(call.shape(0));
  const Selection selection = selection_of(call, strides);
  // It moves nothing if its axes of more than one element stay dense and in their order.
  const int64_t count = element_count(selection.shape);
  const Shape dense = strides_of(selection.shape);
  bool is_view = count == element_count(call.shape(0)) && selection.first == 0;
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    is_view = is_view && (selection.shape[axis] == 1 || selection.strides[axis] == dense[axis]);
  }
  return is_view ? Binding{{{call.dtype(0), selection.shape}}} : copy_selection(call, selection);
}

// Reads the input with any strides. The expansion that asks must keep them within it.
Binding restride(const Call& call) {
  return copy_selection(
      call, {call.node().require<Shape>("shape"), call.node().require<Shape>("strides")});
}

Binding split_parts(const Call& call) {
  const Shape& input = call.shape(0);
  const size_t axis = resolve_axis(call.integer("axis", 0), input.size());
  const AxisSplit whole = split_at(input, axis);
  const size_t step_bytes = whole.inner * dtype_size(call.dtype(0));
  const Shape sizes = split_sizes(call, whole.size);
  Binding binding;
  for (const int64_t size : sizes) {
    binding.outputs.push_back(call.type(0));
    binding.outputs.back().shape[axis] = size;
  }
  binding.kernel = [whole, sizes, step_bytes](const Buffers& buffers) {
    for (int64_t row = 0; row < whole.outer; ++row) {
      const std::byte* next = buffers.inputs[0] + row * whole.size * step_bytes;
      for (size_t slot = 0; slot < sizes.size(); ++slot) {
        const size_t bytes = sizes[slot] * step_bytes;
        std::copy_n(next, bytes, buffers.outputs[slot] + row * bytes);
        next += bytes;
      }
    }
  };
  return binding;
}

Binding concat(const Call& call) {
  call.node().require<int64_t>("axis");
  TensorType output{call.common_dtype(), call.shape(0)};
  const size_t axis = resolve_axis(call.integer("axis", 0), output.shape.size());
  output.shape[axis] = 0;
  std::vector<size_t> part_bytes;
  for (size_t slot = 0; slot < call.input_count(); ++slot) {
    const Shape& part = call.shape(slot);
    Shape expected = output.shape;
    expected[axis] = part.size() == expected.size() ? part[axis] : 0;
    if (part != expected) {
      throw InputError("shapes {} and {} cannot be joined on axis {}", shape_text(call.shape(0)),
                       shape_text(part), axis);
    }
    output.shape[axis] = std::min(output.shape[axis] + part[axis], max_elements + 1);
    part_bytes.push_back(span_of(part, axis, part.size()) * dtype_size(output.dtype));
  }
  return {{output}, [part_bytes, rows = span_of(output.shape, 0, axis)](const Buffers& buffers) {
            std::byte* next = buffers.outputs[0];
            for (int64_t row = 0; row < rows; ++row) {
              for (size_t slot = 0; slot < part_bytes.size(); ++slot) {
                const size_t bytes = part_bytes[slot];
                next = std::copy_n(buffers.inputs[slot] + row * bytes, bytes, next);
              }
            }
          }};
}

}  // namespace

Selection selection_of(const Call& call, const Shape& input_strides) {
  if (call.operation().is("Transpose")) {
    return transposition(call, input_strides);
  }
  return call.operation().is("Slice") ? slicing(call, input_strides)
                                      : expansion(call, input_strides);
}

Operators indexing_operators() {
  return {
      {"Concat", 4, variadic, concat},
      {"Expand", 8, 2, bind_selection, {.decisive = {1}, .keeps_halves = true}},
      {"Restride", 1, 1, restride, internal},
      {"Slice", 1, 5, bind_selection, {.decisive = {1, 2, 3, 4}}},
      {"Split", 2, 2, split_parts, {.decisive = {1}, .counts_outputs = true}},
      {"Transpose", 1, 1, bind_selection},
  };
}

}  // namespace runoff::engine::ops
