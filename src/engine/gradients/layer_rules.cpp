// The gradients of products, convolutions, pooling, normalisations and reductions.
#include <limits>

#include "engine/gradients/backward.h"
#include "engine/ops/ops.h"

namespace runoff::engine::gradients {
namespace {

using Step = const Backward&;

ValueId multiply(Step step, ValueId left, bool turns_left, ValueId right, bool turns_right) {
  const ValueId product = step.builder.emit(
      plain_gemm, {left, right},
      {{"transA", int64_t{turns_left ? 1 : 0}}, {"transB", int64_t{turns_right ? 1 : 0}}})[0];
  return step.times_number(product, step.call.real("alpha", 1));
}

// Neither kind of Gemm that is bound in a forward pass turns its left side.
void of_gemm(Step step) {
  const bool is_turned = step.call.flag("transB");
  const ValueId slopes = step.gradient();
  step.give(2, step.times_number(slopes, step.call.real("beta", 1)));
  step.give(0, multiply(step, slopes, false, step.input(1), !is_turned));
  step.give(1, is_turned ? multiply(step, slopes, true, step.input(0), false)
                         : multiply(step, step.input(0), true, slopes, false));
}

void of_matmul(Step step) {
  Builder& builder = step.builder;
  const auto turned = [&](ValueId value) {
    Shape order = ops::axis_range(0, builder.shape(value).size());
    std::swap(order.rbegin()[0], order.rbegin()[1]);
    return builder.transpose(value, order);
  };
  Shape left = step.call.shape(0);
  Shape right = step.call.shape(1);
  left = left.size() == 1 ? Shape{1, left[0]} : left;
  right = right.size() == 1 ? Shape{right[0], 1} : right;
  const Shape batch = ops::broadcast_shapes(ops::sizes_of(left, 0, left.size() - 2),
                                            ops::sizes_of(right, 0, right.size() - 2));
  const ValueId slopes =
      builder.reshape(step.gradient(), ops::followed_by(batch, {left.rbegin()[1], right.back()}));
  if (step.wants(0)) {
    step.give(0, builder.emit("MatMul", {slopes, turned(builder.reshape(step.input(1), right))}));
  }
  if (step.wants(1)) {
    const ValueId product =
        builder.emit("MatMul", {turned(builder.reshape(step.input(0), left)), slopes});
    step.give(1, step.call.shape(1).size() == 1 ? turned(product) : product);
  }
}

// With all that auto_pad left open spelled out.
Attributes window_attributes(const Call& call, const ops::Window& window, bool transposes) {
  const std::array all{window.depth, window.height, window.width};
  Shape kernel, strides, dilations, before, after, left_over;
  for (const ops::WindowAxis& axis : std::span(all).last(call.shape(0).size() - 2)) {
    kernel.push_back(axis.kernel);
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
    before.push_back(axis.pad_before);
    after.push_back(std::max<int64_t>(axis.pad_after, 0));
    left_over.push_back(axis.input + after.back() - 1 -
                        axis.source(axis.output - 1, axis.kernel - 1));
  }
  Attributes attributes{{"kernel_shape", kernel},
                        {"strides", strides},
                        {"dilations", dilations},
                        {"pads", ops::followed_by(before, after)},
                        {"group", call.integer("group", 1)}};
  if (transposes) {
    attributes["output_padding"] = left_over;
  }
  return attributes;
}

void give_bias(Step step) {
  if (step.wants(2)) {
    Shape axes = ops::axis_range(0, step.call.shape(0).size());
    std::erase(axes, 1);
    step.give(2, step.builder.reduce("ReduceSum", step.gradient(), axes));
  }
}

void of_conv(Step step) {
  const ops::Window window = ops::convolution_window(step.call);
  give_bias(step);
  step.give(1, step.builder.emit(filter_gradient, {step.input(), step.gradient()},
                                 window_attributes(step.call, window, false))[0]);
  step.give(0, step.builder.emit("ConvTranspose", {step.gradient(), step.input(1)},
                                 window_attributes(step.call, window, true)));
}

void of_conv_transpose(Step step) {
  const Attributes attributes =
      window_attributes(step.call, ops::transposed_window(step.call), false);
  give_bias(step);
  step.give(1, step.builder.emit(filter_gradient, {step.gradient(), step.input()}, attributes)[0]);
  ValueId slopes = step.builder.emit("Conv", {step.gradient(), step.input(1)}, attributes);
  for (int64_t axis = 2; axis < std::ssize(step.call.shape(0)); ++axis) {
    slopes = step.builder.slice(slopes, axis, 0, step.call.shape(0)[axis]);
  }
  step.give(0, slopes);
}

void unpool(Step step, bool takes_maximum, const Shape& pooled, Attributes attributes) {
  Ids inputs{step.input(), step.builder.reshape(step.gradient(), pooled)};
  if (takes_maximum) {
    inputs.push_back(step.builder.reshape(step.result(), pooled));
  }
  step.give(0, step.builder.emit(pool_gradient, inputs, std::move(attributes))[0]);
}

void of_pool(Step step) {
  unpool(step, step.call.operation().is("MaxPool"), step.call.output().type.shape,
         step.call.node().attributes);
}

void of_global_pool(Step step) {
  const Shape& shape = step.call.shape(0);
  unpool(step, step.call.operation().is("GlobalMaxPool"),
         ops::followed_by({shape[0], shape[1]}, Shape(shape.size() - 2, 1)),
         {{"kernel_shape", ops::sizes_of(shape, 2, shape.size())}});
}

// Equal extremes share it.
void of_reduction(Step step) {
  Builder& builder = step.builder;
  const Operation& operation = step.call.operation();
  const Shape& shape = step.call.shape(0);
  const std::vector<bool> reduced = ops::reduced_axes(step.call);
  if (operation.is("ReduceMean") && reduced == std::vector{false, false, true, true}) {
    return of_global_pool(step);
  }
  Shape kept = shape;
  Shape axes = ops::axis_range(0, shape.size());
  std::erase_if(axes, [&](int64_t axis) { return !reduced[axis]; });
  for (const int64_t axis : axes) {
    kept[axis] = 1;
  }
  const ValueId slopes = builder.reshape(step.gradient(), kept);
  if (operation.is("ReduceSum") || operation.is("ReduceMean")) {
    const int64_t count =
        operation.is("ReduceSum") ? 1 : element_count(shape) / element_count(kept);
    return step.give(
        0, builder.expand(step.times_number(slopes, 1 / static_cast<double>(count)), shape));
  }
  const ValueId hits = builder.cast(
      builder.emit("Equal", {step.input(), builder.reshape(step.result(), kept)}), DType::float32);
  step.give(
      0, step.times(hits, builder.emit("Div", {slopes, builder.reduce("ReduceSum", hits, axes)})));
}

void of_softmax(Step step) {
  Builder& builder = step.builder;
  const ops::AxisSplit lines = ops::softmax_lines(step.call);
  const Shape shape{lines.outer, lines.size, lines.inner};
  const ValueId result = builder.reshape(step.result(), shape);
  ValueId slopes = builder.reshape(step.gradient(), shape);
  const bool is_logarithm = step.call.operation().is("LogSoftmax");
  slopes = is_logarithm ? slopes : step.times(slopes, result);
  const ValueId shares = is_logarithm ? builder.emit("Exp", {result}) : result;
  step.give(0, builder.emit(
                   "Sub", {slopes, step.times(shares, builder.reduce("ReduceSum", slopes, {1}))}));
}

void of_band(Step step) {
  const ValueId is_hidden =
      step.builder.with_number("Equal", step.result(), -std::numeric_limits<double>::infinity());
  step.give(0, step.builder.emit("Where", {is_hidden, step.number(0), step.gradient()}));
}

void of_normalize(Step step) {
  Builder& builder = step.builder;
  const int64_t size = step.call.integer("size", 0);
  const Shape shape{element_count(step.call.shape(0)) / size, size};
  const auto mean = [&](ValueId value) { return builder.reduce("ReduceMean", value, {1}); };
  const auto centred = [&](ValueId value) {
    return step.call.flag("centres") ? builder.emit("Sub", {value, mean(value)}) : value;
  };
  const ValueId input = centred(builder.reshape(step.input(), shape));
  const ValueId deviation =
      builder.emit("Sqrt", {builder.with_number("Add", mean(step.times(input, input)),
                                                ops::normalization_epsilon(step.call.node()))});
  const ValueId normal = builder.emit("Div", {input, deviation});
  ValueId slopes = builder.reshape(step.gradient(), shape);
  step.give(2, builder.reduce("ReduceSum", slopes, {0}));
  step.give(1, builder.reduce("ReduceSum", step.times(slopes, normal), {0}));
  if (step.call.has(1)) {
    slopes = step.times(slopes, builder.reshape(step.input(1), {size}));
  }
  const ValueId along = step.times(normal, mean(step.times(slopes, normal)));
  step.give(0, builder.emit("Div", {builder.emit("Sub", {centred(slopes), along}), deviation}));
}

// All its operands but the first are constants: see forward.cpp.
void of_frozen_normalization(Step step) {
  const ValueId zeros = step.builder.filled(step.call.shape(2), 0, DType::float32);
  step.give(0, step.builder.emit("BatchNormalization",
                                 {step.gradient(), step.input(1), zeros, zeros, step.input(4)},
                                 step.call.node().attributes));
}

void of_normalize_batch(Step step) {
  const Ids results = step.builder.emit(
      batch_gradient, {step.input(), step.gradient(), step.input(1), step.result(1)}, {}, 3);
  for (size_t slot = 0; slot < results.size(); ++slot) {
    step.give(slot, results[slot]);
  }
}

}  // namespace

std::vector<GradientRule> layer_rules() {
  return {
      {"AveragePool", of_pool},
      {"Band", of_band},
      {"BatchNormalization", of_frozen_normalization},
      {"Conv", of_conv},
      {"ConvTranspose", of_conv_transpose},
      {"Gemm", of_gemm},
      {"GlobalAveragePool", of_global_pool},
      {"GlobalMaxPool", of_global_pool},
      {"LogSoftmax", of_softmax},
      {"MaskedSoftmax", of_softmax},
      {"MatMul", of_matmul},
      {"MaxPool", of_pool},
      {"Normalize", of_normalize},
      {"NormalizeBatch", of_normalize_batch},
      {"ReduceMax", of_reduction},
      {"ReduceMean", of_reduction},
      {"ReduceMin", of_reduction},
      {"ReduceSum", of_reduction},
      {"Softmax", of_softmax},
  };
}

}  // namespace runoff::engine::gradients
