// Operators that copy elements of any type to other places.
#include "engine/ops/indexing.h"

#include <algorithm>

#include "base/strided.h"
#include "engine/ops/axes.h"
#include "engine/ops/ops.h"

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

template <class Index>
Kernel gather_kernel(AxisSplit data, int64_t index_count, size_t element_size) {
  const int64_t row_bytes = data.inner * static_cast<int64_t>(element_size);
  return [=](const Buffers& buffers) {
    std::byte* output = buffers.outputs[0];
    for (int64_t outer = 0; outer < data.outer; ++outer) {
      for (const int64_t index : std::span(buffers.input<Index>(1), index_count)) {
        if (index < -data.size || index >= data.size) {
          throw InputError("index {} is out of range for an axis of size {}", index, data.size);
        }
        const int64_t row = outer * data.size + (index < 0 ? index + data.size : index);
        output = std::copy_n(buffers.inputs[0] + row * row_bytes, row_bytes, output);
      }
    }
  };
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
  const auto count = static_cast<int64_t>(call.node().outputs.size());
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

}  // namespace

Selection selection_of(const Call& call, const Shape& input_strides) {
  if (call.operation().is("Transpose")) {
    return transposition(call, input_strides);
  }
  return call.operation().is("Slice") ? slicing(call, input_strides)
                                      : expansion(call, input_strides);
}

Binding select(const Call& call) {
  const Selection selection = selection_of(call, strides_of(call.shape(0)));
  const StridedWalk<1> walk(selection.shape, {selection.strides});
  const size_t size = dtype_size(call.dtype(0));
  return {{{call.dtype(0), selection.shape}},
          [walk, size, first = selection.first](const Buffers& buffers) {
            gather_strided(walk, size, buffers.inputs[0] + first * size, buffers.outputs[0]);
          }};
}

Binding gather(const Call& call) {
  const Shape& data = call.shape(0);
  const Shape& indices = call.shape(1);
  if (call.dtype(1) != DType::int64 && call.dtype(1) != DType::int32) {
    throw InputError("indices must be int32 or int64, not {}", dtype_name(call.dtype(1)));
  }
  const size_t axis = resolve_axis(call.integer("axis", 0), data.size());
  Shape sizes = data;
  const auto place = sizes.erase(sizes.begin() + static_cast<int64_t>(axis));
  sizes.insert(place, indices.begin(), indices.end());
  const auto make = call.dtype(1) == DType::int64 ? gather_kernel<int64_t> : gather_kernel<int32_t>;
  return {{{call.dtype(0), sizes}},
          make(split_at(data, axis), element_count(indices), dtype_size(call.dtype(0)))};
}

Binding split(const Call& call) {
  const Shape& input = call.shape(0);
  const size_t axis = resolve_axis(call.integer("axis", 0), input.size());
  const AxisSplit whole = split_at(input, axis);
  const size_t step_bytes = whole.inner * dtype_size(call.dtype(0));
  Shape sizes = split_sizes(call, whole.size);
  sizes.resize(call.output_count());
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
  if (call.node().find<int64_t>("axis") == nullptr) {
    throw InputError("attribute axis is missing");
  }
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

}  // namespace runoff::engine::ops
