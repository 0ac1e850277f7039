// The normalisations.
#include <numeric>

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

// Brings each run of `size` elements to a mean square of 1, after it subtracts their mean if it
// `centres`. An optional scale and bias have a value for each element of a run.
Binding normalize(const Call& call) {
  const int64_t size = call.integer("size", 0);
  const bool centres = call.flag("centres");
  const double epsilon = normalization_epsilon(call.node());
  const int64_t count = element_count(call.shape(0));
  Kernel kernel = for_floating(call.common_dtype(), [&]<class T>(T) {
    return [=](const Buffers& buffers) {
      const T* scale = buffers.input<T>(1);
      const T* bias = buffers.input<T>(2);
      for (int64_t start = 0; start < count; start += size) {
        const std::span run(buffers.input<T>(0) + start, size);
        const double mean =
            centres ? std::accumulate(run.begin(), run.end(), 0.0) / static_cast<double>(size) : 0;
        double squares = 0;
        for (const T value : run) {
          squares += (value - mean) * (value - mean);
        }
        const double deviation = std::sqrt(squares / static_cast<double>(size) + epsilon);
        for (int64_t at = 0; at < size; ++at) {
          const double scaled = (run[at] - mean) / deviation * (scale == nullptr ? 1 : scale[at]);
          buffers.output<T>()[start + at] =
              static_cast<T>(scaled + (bias == nullptr ? 0 : bias[at]));
        }
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

ValueId emit_normalize(const Call& call, Builder& builder, Ids inputs, int64_t size) {
  const int64_t centres = call.operation().is("RMSNormalization") ? 0 : 1;
  return builder.emit("Normalize", std::move(inputs),
                      {{"size", size},
                       {"centres", centres},
                       {"epsilon", static_cast<float>(normalization_epsilon(call.node()))}});
}

// The mean and the variance over some axes.
std::pair<ValueId, ValueId> moments(Builder& builder, ValueId value, const Shape& axes) {
  const ValueId mean = builder.reduce("ReduceMean", value, axes);
  const ValueId centred = builder.emit("Sub", {value, mean});
  return {mean, builder.reduce("ReduceMean", builder.emit("Mul", {centred, centred}), axes)};
}

// And RMSNormalization.
Ids layer_normalization(const Call& call, Builder& builder) {
  const Shape& shape = call.shape(0);
  const size_t axis = resolve_axis(call.integer("axis", -1), shape.size());
  const Shape run = sizes_of(shape, axis, shape.size());
  const ValueId input = builder.widened(call.id(0));
  const DType dtype = builder.type(input).dtype;
  Ids operands{input};
  bool fit_a_run = true;
  for (size_t slot = 1; slot == 1 || call.has(slot); ++slot) {
    broadcast_strides(call.shape(slot), shape);  // Throws unless it broadcasts one way.
    operands.push_back(builder.cast(call.id(slot), dtype));
    fit_a_run = fit_a_run && call.shape(slot) == run;
  }
  ValueId result =
      emit_normalize(call, builder, fit_a_run ? operands : Ids{input}, element_count(run));
  for (size_t slot = 1; slot < operands.size() && !fit_a_run; ++slot) {
    result = builder.emit(slot == 1 ? "Mul" : "Add", {result, operands[slot]});
  }
  result = builder.narrowed(result, call.dtype(call.operation().is("RMSNormalization") ? 1 : 0));
  if (call.output_count() == 1) {
    return {result};
  }
  const DType stash = dtype_attribute(call.node(), "stash_type", DType::float32);
  const auto [mean, variance] = moments(builder, input, axis_range(axis, shape.size()));
  const ValueId deviation = builder.emit(
      "Sqrt", {builder.with_number("Add", variance, normalization_epsilon(call.node()))});
  return {result, builder.cast(mean, stash),
          builder.cast(builder.emit("Reciprocal", {deviation}), stash)};
}

// And InstanceNormalization, which has a group for each channel.
Ids group_normalization(const Call& call, Builder& builder) {
  const Shape& shape = call.shape(0);
  const AxisSplit split = split_at(shape, resolve_axis(1, shape.size()));
  const bool has_groups = call.operation().is("GroupNormalization");
  const int64_t groups = has_groups ? call.count("num_groups") : std::max<int64_t>(split.size, 1);
  if (split.size % groups != 0) {
    throw InputError("{} do not split into {}", counted(split.size, "channel"),
                     counted(groups, "group"));
  }
  constexpr int64_t first_by_channel = 21;
  const int64_t factors = has_groups && call.opset() < first_by_channel ? groups : split.size;
  const int64_t size = split.size / groups * split.inner;
  ValueId result = emit_normalize(call, builder, {call.id(0)}, size);
  result = builder.reshape(result, {split.outer, factors, factors == groups ? size : split.inner});
  for (const size_t slot : {1, 2}) {
    call.require_shape(slot, {factors});
    result = builder.emit(slot == 1 ? "Mul" : "Add",
                          {result, builder.reshape(call.id(slot), {factors, 1})});
  }
  return {builder.reshape(result, shape)};
}

Ids mean_variance_normalization(const Call& call, Builder& builder) {
  const auto [mean, variance] =
      moments(builder, call.id(0), call.node().get("axes", Shape{0, 2, 3}));
  const ValueId deviation =
      builder.with_number("Add", builder.emit("Sqrt", {variance}), call.real("epsilon", 1e-9F));
  return {builder.emit("Div", {builder.emit("Sub", {call.id(0), mean}), deviation})};
}

Ids lp_normalization(const Call& call, Builder& builder) {
  const int64_t order = call.integer("p", 2);
  if (order != 1 && order != 2) {
    throw InputError("p must be 1 or 2, not {}", order);
  }
  const ValueId norm =
      builder.reduce(order == 1 ? "ReduceL1" : "ReduceL2", call.id(0), {call.integer("axis", -1)});
  const ValueId divisor = builder.emit(
      "Where", {builder.with_number("Equal", norm, 0), builder.scalar(1, call.dtype(0)), norm});
  return {builder.emit("Div", {call.id(0), divisor})};
}

Ids local_response_normalization(const Call& call, Builder& builder) {
  const Shape& shape = call.shape(0);
  const AxisSplit split = split_at(shape, resolve_axis(1, shape.size()));
  const int64_t size = call.count("size");
  const ValueId squares = builder.reshape(builder.emit("Mul", {call.id(0), call.id(0)}),
                                          {split.outer, 1, split.size, split.inner});
  const ValueId means = builder.emit("AveragePool", {squares},
                                     {{"kernel_shape", Shape{size, 1}},
                                      {"pads", Shape{(size - 1) / 2, 0, size / 2, 0}},
                                      {"count_include_pad", int64_t{1}}});
  ValueId divisor =
      builder.with_number("Mul", builder.reshape(means, shape), call.real("alpha", 1e-4F));
  divisor = builder.with_number("Add", divisor, call.real("bias", 1));
  return {builder.emit(
      "Div", {call.id(0), builder.with_number("Pow", divisor, call.real("beta", 0.75F))})};
}

// In training mode, or with statistics of another type than the input's.
Ids unusual_batch_normalization(const Call& call, Builder& builder) {
  if (call.integer("spatial", 1) != 1) {
    throw UnsupportedError("spatial=0 is not implemented");
  }
  Ids inputs;
  for (size_t slot = 0; slot <= 4; ++slot) {
    inputs.push_back(builder.cast(call.id(slot), call.dtype(0)));
  }
  const Attributes epsilon{{"epsilon", static_cast<float>(normalization_epsilon(call.node()))}};
  if (!call.flag("training_mode")) {
    return inputs == call.operation().inputs
               ? Ids()
               : Ids{builder.emit("BatchNormalization", inputs, epsilon)};
  }
  Shape axes = axis_range(0, call.shape(0).size());
  std::erase(axes, 1);
  const auto [mean, variance] = moments(builder, inputs[0], axes);
  const double momentum = call.real("momentum", 0.9F);
  Ids outputs(1);
  for (const size_t slot : {3, 4}) {
    const ValueId past = builder.with_number("Mul", inputs[slot], momentum);
    inputs[slot] = builder.reshape(slot == 3 ? mean : variance, call.shape(slot));
    const ValueId running =
        builder.emit("Add", {past, builder.with_number("Mul", inputs[slot], 1 - momentum)});
    outputs.push_back(builder.cast(running, call.dtype(slot)));
  }
  outputs[0] = builder.emit("BatchNormalization", inputs, epsilon);
  return outputs;
}

Binding batch_normalization(const Call& call) {
  const Shape& input = call.shape(0);
  const AxisSplit split =
      input.size() < 2 ? AxisSplit{element_count(input), 1, 1} : split_at(input, 1);
  for (size_t slot = 1; slot <= 4; ++slot) {
    call.require_shape(slot, {split.size});
  }
  const double epsilon = normalization_epsilon(call.node());
  Kernel kernel = for_floating(call.common_dtype(), [&]<class T>(T) {
    return [split, epsilon](const Buffers& buffers) {
      for (int64_t plane = 0; plane < split.outer * split.size; ++plane) {
        const int64_t channel = plane % split.size;
        const double deviation = std::sqrt(buffers.input<T>(4)[channel] + epsilon);
        const double scale = buffers.input<T>(1)[channel] / deviation;
        const double bias = buffers.input<T>(2)[channel];
        const double mean = buffers.input<T>(3)[channel];
        for (int64_t at = plane * split.inner; at < (plane + 1) * split.inner; ++at) {
          buffers.output<T>()[at] = static_cast<T>((buffers.input<T>(0)[at] - mean) * scale + bias);
        }
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

}  // namespace

double normalization_epsilon(const Node& node) {
  return node.get("epsilon", 1e-5F);
}

Operators normalization_operators() {
  return {
      {"BatchNormalization",
       7,
       5,
       {unusual_batch_normalization, batch_normalization},
       {.refuses = "spatial=0; training before opset 14"}},
      {"GroupNormalization", 18, 3, group_normalization},
      {"InstanceNormalization", 6, 3, group_normalization},
      {"LRN", 1, 1, local_response_normalization},
      {"LayerNormalization", 1, 3, layer_normalization, {.keeps_halves = true}},
      {"LpNormalization", 1, 1, lp_normalization},
      {"MeanVarianceNormalization", 9, 1, mean_variance_normalization},
      {"Normalize", 1, 3, normalize, internal},
      {"RMSNormalization", 23, 2, layer_normalization, {.keeps_halves = true}},
  };
}

}  // namespace runoff::engine::ops
