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

enum class Reduction { mean, sum, product, maximum, minimum };

template <class T>
T reduce_terms(Reduction reduction, const T* first, const StridedWalk<1>& terms, double count) {
  if (reduction == Reduction::maximum || reduction == Reduction::minimum) {
    T best = *first;
    terms.each([&](int64_t, const auto& at) {
      best = more_extreme(best, first[at[0]], reduction == Reduction::maximum);
    });
    return best;
  }
  const bool multiplies = reduction == Reduction::product;
  Sum<T> total = multiplies ? 1 : 0;
  terms.each([&](int64_t, const auto& at) {
    const auto term = convert<Sum<T>>(first[at[0]]);
    total = multiplies ? total * term : total + term;
  });
  return reduction == Reduction::mean ? convert<T>(convert<double>(total) / count)
                                      : convert<T>(total);
}

Binding reduce(Reduction reduction, const TensorType& input, const std::vector<bool>& reduced,
               bool keep_axes) {
  const Shape kept = reduced_shape(input.shape, reduced, true);
  Shape spanned = input.shape;
  for (size_t axis = 0; axis < spanned.size(); ++axis) {
    spanned[axis] = reduced[axis] ? spanned[axis] : 1;
  }
  const StridedWalk<1> results(kept, {strides_of(input.shape)});
  const StridedWalk<1> terms(spanned, {strides_of(input.shape)});
  const auto count = static_cast<double>(element_count(spanned));
  if (count == 0 && (reduction == Reduction::maximum || reduction == Reduction::minimum)) {
    throw UnsupportedError("the extreme of an empty axis is not implemented");
  }
  const auto make = [&]<class T>(T) {
    return [=](const Buffers& buffers) {
      results.each([&](int64_t index, const auto& first) {
        // An empty input has no address to count from.
        const T* start = count == 0 ? nullptr : buffers.input<T>(0) + first[0];
        buffers.output<T>()[index] = reduce_terms(reduction, start, terms, count);
      });
    };
  };
  return {{{input.dtype, reduced_shape(input.shape, reduced, keep_axes)}},
          reduction == Reduction::mean ? for_floating(input.dtype, make)
                                       : for_number(input.dtype, make)};
}

Binding reduce_listed(Reduction reduction, const Call& call) {
  return reduce(reduction, call.type(0), reduced_axes(call), call.integer("keepdims", 1) != 0);
}

Binding reduce_image(Reduction reduction, const Call& call) {
  if (call.shape(0).size() < 3) {
    throw InputError("shape {} has no spatial axis", shape_text(call.shape(0)));
  }
  std::vector<bool> spatial = mark_axes({0, 1}, call.shape(0).size());
  spatial.flip();
  return reduce(reduction, call.type(0), spatial, true);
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
  const int64_t axes_become_input = call.operation().is("ReduceSum") ? 13 : 18;
  const auto axes = call.integers("axes", 1, axes_become_input).value_or(Shape());
  std::vector<bool> reduced = mark_axes(axes, call.shape(0).size());
  if (axes.empty() && !call.flag("noop_with_empty_axes")) {
    reduced.flip();
  }
  return reduced;
}

Binding reduce_mean(const Call& call) {
  return reduce_listed(Reduction::mean, call);
}

Binding reduce_sum(const Call& call) {
  return reduce_listed(Reduction::sum, call);
}

Binding reduce_prod(const Call& call) {
  return reduce_listed(Reduction::product, call);
}

Binding reduce_max(const Call& call) {
  return reduce_listed(Reduction::maximum, call);
}

Binding reduce_min(const Call& call) {
  return reduce_listed(Reduction::minimum, call);
}

Binding global_average_pool(const Call& call) {
  return reduce_image(Reduction::mean, call);
}

Binding global_max_pool(const Call& call) {
  return reduce_image(Reduction::maximum, call);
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
