// Attention and RotaryEmbedding, as the steps that they consist of. A pass fuses those again.
#include "engine/ops/attention.h"

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

Binding band(const Call& call) {
  const int64_t rows = span_of(call.shape(0), 0, 3);
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [rule = Band::of(call), rows, batch = call.shape(0)[0]](const Buffers& buffers) {
      const auto* lengths = buffers.input<int64_t>(1);
      for (int64_t row = 0; row < rows; ++row) {
        const Range seen = rule.visible(
            row % rule.queries, lengths == nullptr ? nullptr : lengths + row / (rows / batch));
        T* output = buffers.output<T>() + row * rule.keys;
        std::fill_n(output, rule.keys, static_cast<T>(minus_infinity));
        std::copy_n(buffers.input<T>(0) + row * rule.keys + seen.first, seen.size(),
                    output + seen.first);
      }
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

// As [batch, heads, sequence, size].
ValueId split_heads(const Call& call, Builder& builder, size_t slot, std::string_view attribute) {
  const Shape& shape = call.shape(slot);
  if (call.shape(0).size() == 4) {
    call.require_rank(slot, 4);
    return call.id(slot);
  }
  call.require_rank(slot, 3);
  const int64_t heads = call.count(attribute);
  return builder.transpose(
      builder.reshape(call.id(slot), {shape[0], shape[1], heads, shape[2] / heads}), {0, 2, 1, 3});
}

// Back to the rank of the first input.
ValueId merge_heads(const Call& call, Builder& builder, ValueId value) {
  const Shape& shape = builder.shape(value);
  return call.shape(0).size() == 4 ? value
                                   : builder.reshape(builder.transpose(value, {0, 2, 1, 3}),
                                                     {shape[0], shape[2], shape[1] * shape[3]});
}

// Gives each head of the queries its keys or values.
ValueId share_heads(Builder& builder, ValueId value, const Shape& queries) {
  const Shape& shape = builder.shape(value);
  if (shape[0] != queries[0] || shape[1] == 0 || queries[1] % shape[1] != 0) {
    throw InputError("keys or values of shape {} do not fit queries of shape {}", shape_text(shape),
                     shape_text(queries));
  }
  if (shape[1] == queries[1]) {
    return value;
  }
  const ValueId spaced = builder.reshape(value, {shape[0], shape[1], 1, shape[2], shape[3]});
  const ValueId repeated =
      builder.expand(spaced, {shape[0], shape[1], queries[1] / shape[1], shape[2], shape[3]});
  return builder.reshape(repeated, {shape[0], queries[1], shape[2], shape[3]});
}

enum AttentionSlot : size_t { mask_slot = 3, past_key_slot, past_value_slot, lengths_slot };

ValueId add_mask(const Call& call, Builder& builder, ValueId scores) {
  const Shape& shape = builder.shape(scores);
  const DType dtype = builder.type(scores).dtype;
  const ValueId hidden = builder.scalar(minus_infinity, dtype);
  ValueId mask = call.dtype(mask_slot) == DType::boolean
                     ? builder.emit("Where", {call.id(mask_slot), builder.scalar(0, dtype), hidden})
                     : builder.cast(call.id(mask_slot), dtype);
  const Shape& given = call.shape(mask_slot);
  constexpr int64_t first_with_short_masks = 24;
  if (call.opset() >= first_with_short_masks && !given.empty() && given.back() < shape[3]) {
    mask = builder.emit("Pad", {mask, builder.integers({0, shape[3] - given.back()}), hidden,
                                builder.integers({-1})});
  }
  broadcast_strides(builder.shape(mask), shape);  // Throws unless it broadcasts one way.
  return builder.emit("Add", {scores, mask});
}

ValueId add_band(const Call& call, Builder& builder, ValueId scores) {
  const auto reach = [&](std::string_view name) {
    return std::clamp<int64_t>(call.integer(name, -1), -1, max_elements);
  };
  const int64_t left = reach("left_window_size");
  const int64_t right = call.flag("is_causal") ? 0 : reach("right_window_size");
  if (left < 0 && right < 0 && !call.has(lengths_slot)) {
    return scores;
  }
  Ids inputs{scores};
  if (call.has(lengths_slot)) {
    inputs.push_back(builder.reshape(builder.cast(call.id(lengths_slot), DType::int64),
                                     {call.shape(0)[0], 1, 1, 1}));
  }
  const int64_t offset = call.has(past_key_slot) ? call.shape(past_key_slot)[2] : 0;
  return builder.emit("Band", inputs, {{"left", left}, {"right", right}, {"offset", offset}});
}

Ids attention(const Call& call, Builder& builder) {
  const ValueId queries = split_heads(call, builder, 0, "q_num_heads");
  ValueId keys = split_heads(call, builder, 1, "kv_num_heads");
  ValueId values = split_heads(call, builder, 2, "kv_num_heads");
  if (call.has(past_key_slot) || call.has(past_value_slot)) {
    if (call.has(lengths_slot)) {
      throw InputError("nonpad_kv_seqlen cannot go with past keys");
    }
    keys = builder.concat({call.id(past_key_slot), keys}, 2);
    values = builder.concat({call.id(past_value_slot), values}, 2);
  }
  const Shape& shape = builder.shape(queries);
  const ValueId products = builder.emit(
      "MatMul", {queries, builder.transpose(share_heads(builder, keys, shape), {0, 1, 3, 2})});
  const auto* scale = call.node().find<float>("scale");
  // The scores after each step, as qk_matmul_output_mode counts them.
  Ids steps{
      builder.with_number("Mul", products, scale == nullptr ? 1 / std::sqrt(shape[3]) : *scale)};
  ValueId scores = steps[0];
  if (const double cap = call.real("softcap", 0); cap > 0) {
    scores = builder.with_number(
        "Mul", builder.emit("Tanh", {builder.with_number("Div", scores, cap)}), cap);
  }
  steps.push_back(scores);
  steps.push_back(
      add_band(call, builder, call.has(mask_slot) ? add_mask(call, builder, scores) : scores));
  steps.push_back(builder.emit("MaskedSoftmax", {steps.back()}));
  const ValueId mixed = builder.emit(
      "MatMul", {steps.back(), builder.cast(share_heads(builder, values, shape), call.dtype(0))});
  return {merge_heads(call, builder, mixed), keys, values,
          steps[resolve_index(call.integer("qk_matmul_output_mode", 0), std::ssize(steps))]};
}

Ids rotary_embedding(const Call& call, Builder& builder) {
  const ValueId input = split_heads(call, builder, 0, "num_heads");
  const Shape& shape = builder.shape(input);
  const int64_t rotated =
      call.flag("rotary_embedding_dim") ? call.count("rotary_embedding_dim") : shape[3];
  if (rotated > shape[3] || rotated % 2 != 0) {
    throw InputError("{} of the {} channels of a head cannot be rotated", rotated, shape[3]);
  }
  const int64_t half = rotated / 2;
  const auto table = [&](size_t slot) {
    const ValueId rows =
        call.has(3) ? builder.emit("Gather", {call.id(slot), call.id(3)}) : call.id(slot);
    const ValueId all =
        builder.expand(builder.slice(rows, -1, 0, half), {shape[0], shape[2], half});
    return builder.reshape(all, {shape[0], 1, shape[2], half});
  };
  const ValueId cosines = table(1);
  const ValueId sines = table(2);
  const bool interleaves = call.flag("interleaved");
  const ValueId real =
      interleaves ? builder.slice(input, 3, 0, rotated, 2) : builder.slice(input, 3, 0, half);
  const ValueId imaginary =
      builder.slice(input, 3, interleaves ? 1 : half, rotated, interleaves ? 2 : 1);
  const auto times = [&](ValueId left, ValueId right) {
    return builder.emit("Mul", {left, right});
  };
  Ids parts{builder.emit("Sub", {times(real, cosines), times(imaginary, sines)}),
            builder.emit("Add", {times(real, sines), times(imaginary, cosines)})};
  if (interleaves) {
    const Shape column{shape[0], shape[1], shape[2], half, 1};
    const ValueId pairs =
        builder.concat({builder.reshape(parts[0], column), builder.reshape(parts[1], column)}, 4);
    parts = {builder.reshape(pairs, {shape[0], shape[1], shape[2], rotated})};
  }
  if (rotated < shape[3]) {
    parts.push_back(builder.slice(input, 3, rotated, shape[3]));
  }
  return {merge_heads(call, builder, builder.concat(parts, 3))};
}

}  // namespace

Band Band::of(const Call& call) {
  return {call.shape(0)[2], call.shape(0)[3], call.integer("offset", 0), call.integer("left", -1),
          call.integer("right", -1)};
}

Operators attention_operators() {
  return {
      {"Attention", 23, 7, attention},
      {"Band", 1, 2, band, internal},
      {"RotaryEmbedding", 23, 4, rotary_embedding},
  };
}

}  // namespace runoff::engine::ops
