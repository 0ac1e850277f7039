// Quantised operators, written in terms of those on floats.
#include "engine/ops/narrow.h"
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

// A scale or a zero point, in a shape that broadcasts to the input: it is one for all, one for each
// index of an axis, or one for each block of them.
ValueId spread_over_input(const Call& call, Builder& builder, ValueId given) {
  const Shape& input = call.shape(0);
  const Shape& own = builder.shape(given);
  if (element_count(own) == 1) {
    return builder.reshape(given, {});
  }
  const size_t axis = resolve_axis(call.integer("axis", 1), input.size());
  if (!call.flag("block_size")) {
    Shape along(input.size(), 1);
    along[axis] = input[axis];
    return builder.reshape(given, along);
  }
  const int64_t block = call.count("block_size");
  Shape blocks = input;
  blocks[axis] = divide_up(input[axis], block);
  if (own != blocks) {
    throw InputError("blocks of {} need a scale of shape {}, not {}", block, shape_text(blocks),
                     shape_text(own));
  }
  // Repeated by an Expand, since a Gather would copy one element at a time.
  const AxisSplit split = split_at(own, axis);
  const int64_t repeats = std::min(block, input[axis]);
  const ValueId repeated =
      builder.expand(builder.reshape(given, {split.outer, split.size, 1, split.inner}),
                     {split.outer, split.size, repeats, split.inner});
  blocks[axis] *= repeats;
  return builder.slice(builder.reshape(repeated, blocks), static_cast<int64_t>(axis), 0,
                       input[axis]);
}

// From real numbers that are divided by their scale already.
ValueId round_into(Builder& builder, ValueId value, ValueId zero, DType dtype,
                   int64_t saturates = 1) {
  const bool is_whole = !is_narrow_float(dtype) && !is_floating(dtype);
  value = is_whole ? builder.emit("Round", {value}) : value;
  if (zero != no_value && (is_whole || dtype == DType::float4e2m1)) {
    value = builder.emit("Add", {value, builder.cast(zero, DType::float32)});
  }
  // A cast saturates into a plain integer by itself.
  if (is_whole && !is_plain(dtype)) {
    const double span = std::ldexp(1, narrow_bits(dtype));
    const double lowest = dtype == DType::int4 || dtype == DType::int2 ? -span / 2 : 0;
    value = builder.emit("Clip", {value, builder.scalar(lowest, DType::float32),
                                  builder.scalar(lowest + span - 1, DType::float32)});
  }
  return builder.emit("Cast", {value},
                      {{"to", static_cast<int64_t>(dtype)}, {"saturate", saturates}});
}

DType type_or(const Call& call, std::string_view attribute, DType fallback) {
  return call.flag(attribute) ? dtype_attribute(call.node(), attribute) : fallback;
}

Ids quantize(const Call& call, Builder& builder) {
  const DType dtype = call.has(2) ? call.dtype(2) : type_or(call, "output_dtype", DType::uint8);
  const DType precision =
      type_or(call, "precision", is_floating(call.dtype(1)) ? call.dtype(1) : DType::float32);
  const ValueId scale = spread_over_input(call, builder, builder.cast(call.id(1), DType::float32));
  const ValueId exact = builder.emit("Div", {builder.cast(call.id(0), DType::float32), scale});
  const ValueId quotient = builder.cast(builder.cast(exact, precision), DType::float32);
  const ValueId zero = call.has(2) ? spread_over_input(call, builder, call.id(2)) : no_value;
  return {round_into(builder, quotient, zero, dtype, call.integer("saturate", 1))};
}

ValueId less_zero_point(Builder& builder, ValueId value, ValueId zero) {
  value = builder.cast(value, DType::float32);
  return zero == no_value ? value
                          : builder.emit("Sub", {value, builder.cast(zero, DType::float32)});
}

Ids dequantize(const Call& call, Builder& builder) {
  const ValueId zero =
      call.has(2) ? spread_over_input(call, builder, builder.cast(call.id(2), DType::float32))
                  : no_value;
  const ValueId scale = spread_over_input(call, builder, builder.cast(call.id(1), DType::float32));
  const ValueId real = builder.emit("Mul", {less_zero_point(builder, call.id(0), zero), scale});
  return {builder.narrowed(real, type_or(call, "output_dtype", call.dtype(1)))};
}

Ids quantize_dynamically(const Call& call, Builder& builder) {
  constexpr double steps = 255;
  const auto bound = [&](std::string_view reduction, std::string_view with_zero) {
    return builder.with_number(with_zero,
                               builder.reshape(builder.emit(reduction, {call.id(0)}), {}), 0);
  };
  const ValueId lowest = bound("ReduceMin", "Min");
  const ValueId range = builder.emit("Sub", {bound("ReduceMax", "Max"), lowest});
  const ValueId scale = builder.emit(
      "Where", {builder.with_number("Equal", range, 0), builder.scalar(1, DType::float32),
                builder.with_number("Div", range, steps)});
  const ValueId zero = round_into(
      builder, builder.emit("Neg", {builder.emit("Div", {lowest, scale})}), no_value, DType::uint8);
  return {round_into(builder, builder.emit("Div", {call.id(0), scale}), zero, DType::uint8), scale,
          zero};
}

// Up to 2^24, a float32 holds whole numbers exactly, and so any sum of this many products of bytes.
constexpr int64_t exact_depth = 256;

// Where the operands of a quantised product are among the node's inputs.
struct QuantizedSlots {
  size_t value;
  size_t zero;
};

void require_bytes(const Call& call, QuantizedSlots slots) {
  const DType dtype = call.dtype(slots.value);
  if (is_narrow_float(dtype)) {
    throw UnsupportedError("8-bit floats are not implemented");
  }
  if (dtype != DType::int8 && dtype != DType::uint8) {
    throw InputError("input {} must be int8 or uint8, not {}", slots.value, dtype_name(dtype));
  }
  if (call.has(slots.zero) && call.dtype(slots.zero) != dtype) {
    throw InputError("the zero point of input {} must be {}", slots.value, dtype_name(dtype));
  }
}

// A scale or zero point that is one for all, or a list that this many axes of size 1 follow.
ValueId by_line(const Call& call, Builder& builder, size_t slot, size_t later_axes) {
  if (!call.has(slot)) {
    return no_value;
  }
  const Shape& shape = call.shape(slot);
  const ValueId real = builder.cast(call.id(slot), DType::float32);
  return builder.reshape(real, element_count(shape) == 1 ? Shape()
                               : shape.size() == 1       ? followed_by(shape, Shape(later_axes, 1))
                                                         : shape);
}

ValueId centred_bytes(const Call& call, Builder& builder, QuantizedSlots slots, size_t later_axes) {
  require_bytes(call, slots);
  const ValueId centred = less_zero_point(builder, call.id(slots.value),
                                          by_line(call, builder, slots.zero, later_axes));
  if (builder.shape(centred) != call.shape(slots.value)) {
    throw InputError("the zero point does not fit input {}", slots.value);
  }
  return centred;
}

// Adds up part(first, last) over stretches of the depth, in int32.
template <class Part>
ValueId sum_exactly(Builder& builder, int64_t depth, int64_t stretch, Part part) {
  ValueId total = no_value;
  for (int64_t first = 0; first == 0 || first < depth; first += stretch) {
    const ValueId sum = builder.cast(part(first, std::min(first + stretch, depth)), DType::int32);
    total = first == 0 ? sum : builder.emit("Add", {total, sum});
  }
  return total;
}

ValueId multiply_bytes(const Call& call, Builder& builder, QuantizedSlots first,
                       QuantizedSlots second) {
  const ValueId left = centred_bytes(call, builder, first, 1);
  const ValueId right = centred_bytes(call, builder, second, 0);
  const Shape& columns = builder.shape(right);
  const int64_t axis = columns.size() == 1 ? -1 : -2;
  const int64_t depth = columns[resolve_axis(axis, columns.size())];
  if (builder.shape(left).empty() || builder.shape(left).back() != depth) {
    throw InputError("shapes {} and {} cannot be multiplied", shape_text(builder.shape(left)),
                     shape_text(columns));
  }
  return sum_exactly(builder, depth, exact_depth, [&](int64_t from, int64_t to) {
    return builder.emit("MatMul",
                        {builder.slice(left, -1, from, to), builder.slice(right, axis, from, to)});
  });
}

ValueId convolve_bytes(const Call& call, Builder& builder, QuantizedSlots first,
                       QuantizedSlots second) {
  const Shape& weights = call.shape(second.value);
  const int64_t taps = span_of(weights, resolve_axis(2, weights.size()), weights.size());
  const ValueId image = centred_bytes(call, builder, first, 0);
  const ValueId filters = centred_bytes(call, builder, second, weights.size() - 1);
  call.require_rank(first.value, weights.size());
  // The engine chooses no inexact method for whole weights, but a user may force one.
  const auto convolve = [&](ValueId input, ValueId factors) {
    return builder.emit("Round", {builder.emit("Conv", {input, factors}, call.node().attributes)});
  };
  if (weights[1] * taps <= exact_depth) {
    return builder.cast(convolve(image, filters), DType::int32);
  }
  if (taps > exact_depth || builder.shape(image)[1] != weights[1]) {
    const ValueId sums =
        convolve(builder.cast(image, DType::float64), builder.cast(filters, DType::float64));
    return builder.cast(builder.cast(sums, DType::int64), DType::int32);
  }
  return sum_exactly(builder, weights[1], exact_depth / taps, [&](int64_t from, int64_t to) {
    return convolve(builder.slice(image, 1, from, to), builder.slice(filters, 1, from, to));
  });
}

Ids matmul_integer(const Call& call, Builder& builder) {
  return {multiply_bytes(call, builder, {0, 2}, {1, 3})};
}

Ids conv_integer(const Call& call, Builder& builder) {
  return {convolve_bytes(call, builder, {0, 2}, {1, 3})};
}

// QLinearMatMul and QLinearConv: each operand and the output has a scale and then a zero point.
Ids quantized_product(const Call& call, Builder& builder) {
  constexpr size_t bias_slot = 8;
  const bool convolves = call.operation().is("QLinearConv");
  ValueId sums = (convolves ? convolve_bytes : multiply_bytes)(call, builder, {0, 2}, {3, 5});
  const size_t image_axes = convolves ? builder.shape(sums).size() - 2 : 0;
  if (call.has(bias_slot)) {
    const Shape along = followed_by({builder.shape(sums)[1]}, Shape(image_axes, 1));
    sums = builder.emit("Add", {sums, builder.reshape(call.id(bias_slot), along)});
  }
  const ValueId scales =
      builder.emit("Mul", {by_line(call, builder, 1, 1), by_line(call, builder, 4, image_axes)});
  const ValueId factor = builder.emit("Div", {scales, by_line(call, builder, 6, 1)});
  const ValueId real = builder.emit("Mul", {builder.cast(sums, DType::float32), factor});
  return {round_into(builder, real, by_line(call, builder, 7, 1), call.dtype(7))};
}

}  // namespace

Operators quantization_operators() {
  return {
      {"ConvInteger", 10, 4, conv_integer},
      {"DequantizeLinear", 10, 3, dequantize, {.keeps_halves = true}},
      {"DynamicQuantizeLinear", 11, 1, quantize_dynamically},
      {"MatMulInteger", 10, 4, matmul_integer},
      {"QLinearConv", 10, 9, quantized_product},
      {"QLinearMatMul", 10, 8, quantized_product, {.refuses = "8-bit floats"}},
      {"QuantizeLinear", 10, 3, quantize, {.keeps_halves = true}},
  };
}

}  // namespace runoff::engine::ops
