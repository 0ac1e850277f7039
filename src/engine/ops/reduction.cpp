// Operators that reduce whole axes.
#include <utility>
#include "engine/ops/numeric.h"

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

enum class Reduction { mean, sum, product, maximum, minimum, log_sum_exp };

// Where an empty search for the highest or the lowest ends.
template <class T>
T least_extreme(bool highest) {
  using Numbers = std::numeric_limits<T>;
  if constexpr (Numbers::has_infinity) {
    return highest ? -Numbers::infinity() : Numbers::infinity();
  } else {
    return highest ? Numbers::lowest() : Numbers::max();
  }
}

double log_add_exp(double left, double right) {
  const double high = more_extreme(left, right, true);
  return std::isfinite(high) ? high + std::log1p(std::exp(-std::abs(left - right))) : high;
}

template <class T>
T reduce_terms(Reduction reduction, const T* first, const StridedWalk<1>& terms, double count) {
  if (reduction == Reduction::maximum || reduction == Reduction::minimum) {
    T best = least_extreme<T>(reduction == Reduction::maximum);
    terms.each([&](int64_t, const auto& at) {
      best = more_extreme(best, first[at[0]], reduction == Reduction::maximum);
    });
    return best;
  }
  if (reduction == Reduction::log_sum_exp) {
    auto total = least_extreme<double>(true);
    terms.each([&](int64_t, const auto& at) {
      total = log_add_exp(total, convert<double>(first[at[0]]));
    });
    return convert<T>(total);
  }
  const bool multiplies = reduction == Reduction::product;
  Sum<T> total = multiplies ? 1 : 0;
  terms.each([&](int64_t, const auto& at) {
    const auto term = convert<Sum<T>>(first[at[0]]);
    total = multiplies ? total * term : total + term;
  });
  if (reduction != Reduction::mean) {
    return convert<T>(total);
  }
  if constexpr (std::is_floating_point_v<T>) {
    // ONNX leaves the mean of nothing open. Exporters count on ONNX Runtime's 0.
    return static_cast<T>(total / std::max(count, 1.0));
  } else {
    using Whole = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    return static_cast<T>(static_cast<Whole>(total) / static_cast<Whole>(std::max(count, 1.0)));
  }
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
          for_number(input.dtype, make)};
}

template <Reduction reduction>
Binding reduce_listed(const Call& call) {
  return reduce(reduction, call.type(0), reduced_axes(call), call.integer("keepdims", 1) != 0);
}

// The same reduction as this call's, by another operator or of another value.
ValueId reduce_alike(const Call& call, Builder& builder, std::string_view op_type, ValueId value) {
  const std::vector<bool> reduced = reduced_axes(call);
  Shape axes = axis_range(0, reduced.size());
  std::erase_if(axes, [&](int64_t axis) { return !reduced[axis]; });
  return builder.reshape(builder.reduce(op_type, value, axes),
                         reduced_shape(call.shape(0), reduced, call.integer("keepdims", 1) != 0));
}

Ids reduce_truths(const Call& call, Builder& builder) {
  if (call.dtype(0) != DType::boolean) {
    return {};
  }
  const ValueId bytes = builder.cast(call.id(0), DType::uint8);
  return {builder.cast(reduce_alike(call, builder, call.operation().definition->name, bytes),
                       DType::boolean)};
}

// ReduceL1, ReduceL2, ReduceLogSum and ReduceSumSquare.
Ids reduce_through_sum(const Call& call, Builder& builder) {
  const Operation& operation = call.operation();
  const bool takes_root = operation.is("ReduceL2");
  const bool is_real = takes_root || operation.is("ReduceLogSum");
  ValueId value = is_real && !is_floating(call.dtype(0)) ? builder.cast(call.id(0), DType::float64)
                                                         : call.id(0);
  if (operation.is("ReduceL1")) {
    value = builder.emit("Abs", {value});
  } else if (!operation.is("ReduceLogSum")) {
    value = builder.emit("Mul", {value, value});
  }
  value = reduce_alike(call, builder, "ReduceSum", value);
  return {is_real ? builder.cast(builder.emit(takes_root ? "Sqrt" : "Log", {value}), call.dtype(0))
                  : value};
}

template <Reduction reduction>
Binding reduce_image(const Call& call) {
  if (call.shape(0).size() < 3) {
    throw InputError("shape {} has no spatial axis", shape_text(call.shape(0)));
  }
  std::vector<bool> spatial = mark_axes({0, 1}, call.shape(0).size());
  spatial.flip();
  return reduce(reduction, call.type(0), spatial, true);
}

template <class T>
int64_t position_of_extreme(const T* line, const AxisSplit& split, bool highest,
                            bool last_of_equals) {
  const auto at = [&](int64_t index) { return line[index * split.inner]; };
  int64_t best = 0;
  for (int64_t index = 1; index < split.size; ++index) {
    if ((highest ? at(index) > at(best) : at(index) < at(best)) ||
        (last_of_equals && at(index) == at(best))) {
      best = index;
    }
  }
  return best;
}

Binding arg_extreme(const Call& call) {
  const Shape& input = call.shape(0);
  const int64_t axis = call.integer("axis", 0);
  const AxisSplit split = split_at(input, resolve_axis(axis, input.size()));
  if (split.size == 0) {
    throw InputError("axis {} is empty", axis);
  }
  const bool last_of_equals = call.flag("select_last_index");
  Kernel kernel = for_number(call.dtype(0), [&]<class T>(T) {
    return
        [split, last_of_equals, highest = call.operation().is("ArgMax")](const Buffers& buffers) {
          auto* output = buffers.output<int64_t>();
          split.each_line([&](int64_t start) {
            *output++ =
                position_of_extreme(buffers.input<T>(0) + start, split, highest, last_of_equals);
          });
        };
  });
  const bool keep_axis = call.integer("keepdims", 1) != 0;
  return {{{DType::int64, reduced_shape(input, mark_axes({axis}, input.size()), keep_axis)}},
          std::move(kernel)};
}

// CumSum and CumProd.
Binding accumulate(const Call& call) {
  const Shape& input = call.shape(0);
  const AxisSplit split =
      split_at(input, resolve_axis(call.known_number(1).at<int64_t>(0), input.size()));
  const bool multiplies = call.operation().is("CumProd");
  const bool exclusive = call.flag("exclusive");
  const bool reverse = call.flag("reverse");
  Kernel kernel = for_number(call.dtype(0), [&]<class T>(T) {
    return [=](const Buffers& buffers) {
      split.each_line([&](int64_t start) {
        Sum<T> total = multiplies ? 1 : 0;
        for (int64_t step = 0; step < split.size; ++step) {
          const int64_t at = start + (reverse ? split.size - 1 - step : step) * split.inner;
          const auto term = convert<Sum<T>>(buffers.input<T>(0)[at]);
          const Sum<T> before = std::exchange(total, multiplies ? total * term : total + term);
          buffers.output<T>()[at] = convert<T>(exclusive ? before : total);
        }
      });
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

Binding log_cum_sum_exp(const Call& call) {
  const Shape& input = call.shape(0);
  const AxisSplit split = split_at(input, resolve_axis(call.integer("axis", 0), input.size()));
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [split](const Buffers& buffers) {
      split.each_line([&](int64_t start) {
        auto total = least_extreme<double>(true);
        for (int64_t at = start; at < start + split.size * split.inner; at += split.inner) {
          total = log_add_exp(total, buffers.input<T>(0)[at]);
          buffers.output<T>()[at] = static_cast<T>(total);
        }
      });
    };
  });
  return {{call.type(0)}, std::move(kernel)};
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

Operators reduction_operators() {
  constexpr Traits takes_axes{.decisive = {1}};
  return {
      {"ArgMax", 1, 1, arg_extreme},
      {"ArgMin", 1, 1, arg_extreme},
      {"CumProd", 26, 2, accumulate, takes_axes},
      {"CumSum", 11, 2, accumulate, takes_axes},
      {"GlobalAveragePool", 1, 1, reduce_image<Reduction::mean>},
      {"GlobalMaxPool", 1, 1, reduce_image<Reduction::maximum>},
      {"LogCumSumExp", 29, 1, log_cum_sum_exp},
      {"ReduceL1", 1, 2, reduce_through_sum, takes_axes},
      {"ReduceL2", 1, 2, reduce_through_sum, takes_axes},
      {"ReduceLogSum", 1, 2, reduce_through_sum, takes_axes},
      {"ReduceLogSumExp", 1, 2, reduce_listed<Reduction::log_sum_exp>, takes_axes},
      {"ReduceMax", 1, 2, {reduce_truths, reduce_listed<Reduction::maximum>}, takes_axes},
      {"ReduceMean", 1, 2, reduce_listed<Reduction::mean>, takes_axes},
      {"ReduceMin", 1, 2, {reduce_truths, reduce_listed<Reduction::minimum>}, takes_axes},
      {"ReduceProd", 1, 2, reduce_listed<Reduction::product>, takes_axes},
      {"ReduceSum", 1, 2, reduce_listed<Reduction::sum>, takes_axes},
      {"ReduceSumSquare", 1, 2, reduce_through_sum, takes_axes},
  };
}

}  // namespace runoff::engine::ops
