// Operators that reduce whole axes.
#include <algorithm>

#include "base/strided.h"
#include "engine/ops/axes.h"
#include "engine/ops/numeric.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {
namespace {

Shape reduced_shape(const Shape& input, const std::vector<bool>& reduced, bool keep_axes) {
  Shape output;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (!reduced[axis] || keep_axes) {
      output.push_back(reduced[axis] ? 1 : input[axis]);
    }
  }
  return output;
}

Binding mean(const TensorType& input, const std::vector<bool>& reduced, bool keep_axes) {
  const Shape kept = reduced_shape(input.shape, reduced, true);
  Shape averaged = input.shape;
  for (size_t axis = 0; axis < averaged.size(); ++axis) {
    averaged[axis] = reduced[axis] ? averaged[axis] : 1;
  }
  const StridedWalk<1> results(kept, {strides_of(input.shape)});
  const StridedWalk<1> terms(averaged, {strides_of(input.shape)});
  const auto count = static_cast<double>(element_count(averaged));
  Kernel kernel = for_floating(input.dtype, [&]<class T>(T) {
    return [results, terms, count](const Buffers& buffers) {
      results.each([&](int64_t index, const auto& first) {
        double sum = 0;
        terms.each([&](int64_t, const auto& offset) {
          sum += convert<double>(buffers.input<T>(0)[first[0] + offset[0]]);
        });
        buffers.output<T>()[index] = convert<T>(sum / count);
      });
    };
  });
  return {{{input.dtype, reduced_shape(input.shape, reduced, keep_axes)}}, std::move(kernel)};
}

template <class T>
int64_t position_of_highest(const T* line, const AxisSplit& split, bool last_of_equals) {
  const auto at = [&](int64_t index) { return convert<Native<T>>(line[index * split.inner]); };
  int64_t best = 0;
  for (int64_t index = 1; index < split.size; ++index) {
    if (last_of_equals ? at(index) >= at(best) : at(index) > at(best)) {
      best = index;
    }
  }
  return best;
}

}  // namespace

std::vector<bool> reduced_axes(const Call& call) {
  constexpr int64_t axes_become_input = 18;
  const auto axes = call.integers("axes", 1, axes_become_input).value_or(Shape());
  std::vector<bool> reduced = mark_axes(axes, call.shape(0).size());
  if (axes.empty() && !call.flag("noop_with_empty_axes")) {
    reduced.flip();
  }
  return reduced;
}

Binding reduce_mean(const Call& call) {
  return mean(call.type(0), reduced_axes(call), call.integer("keepdims", 1) != 0);
}

Binding global_average_pool(const Call& call) {
  if (call.shape(0).size() < 3) {
    throw InputError("shape {} has no spatial axis", shape_text(call.shape(0)));
  }
  std::vector<bool> spatial = mark_axes({0, 1}, call.shape(0).size());
  spatial.flip();
  return mean(call.type(0), spatial, true);
}

Binding arg_max(const Call& call) {
  const Shape& input = call.shape(0);
  const int64_t axis = call.integer("axis", 0);
  const AxisSplit split = split_at(input, resolve_axis(axis, input.size()));
  if (split.size == 0) {
    throw InputError("axis {} is empty", axis);
  }
  const bool last_of_equals = call.flag("select_last_index");
  Kernel kernel = for_number(call.dtype(0), [&]<class T>(T) {
    return [split, last_of_equals](const Buffers& buffers) {
      auto* output = buffers.output<int64_t>();
      for (int64_t outer = 0; outer < split.outer; ++outer) {
        const T* block = buffers.input<T>(0) + outer * split.size * split.inner;
        for (int64_t inner = 0; inner < split.inner; ++inner) {
          *output++ = position_of_highest(block + inner, split, last_of_equals);
        }
      }
    };
  });
  const bool keep_axis = call.integer("keepdims", 1) != 0;
  return {{{DType::int64, reduced_shape(input, mark_axes({axis}, input.size()), keep_axis)}},
          std::move(kernel)};
}

}  // namespace runoff::engine::ops
