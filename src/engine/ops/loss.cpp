// The losses.
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

ValueId weigh_labels(const Call& call, Builder& builder, ValueId logarithms) {
  const Shape& scores = call.shape(0);
  const DType dtype = call.dtype(0);
  Shape column = scores;
  column[resolve_axis(1, scores.size())] = 1;
  const Shape each = followed_by({scores[0]}, sizes_of(scores, 2, scores.size()));
  call.require_shape(1, each);
  ValueId labels = builder.cast(call.id(1), DType::int64);
  ValueId counts = builder.filled(each, 1, DType::boolean);
  if (const auto* ignored = call.node().find<int64_t>("ignore_index")) {
    const ValueId label = builder.reshape(builder.integers({*ignored}), {});
    counts = builder.emit("Not", {builder.emit("Equal", {labels, label})});
    labels = builder.emit("Where", {counts, labels, builder.scalar(0, DType::int64)});
  }
  ValueId weights = builder.scalar(1, dtype);
  if (call.has(2)) {
    call.require_shape(2, {scores[1]});
    weights = builder.emit("Gather", {call.id(2), labels});
  }
  const auto counted_only = [&](ValueId value) {
    return builder.emit("Where", {counts, value, builder.scalar(0, dtype)});
  };
  const ValueId chosen = builder.emit(
      "GatherElements", {logarithms, builder.reshape(labels, column)}, {{"axis", int64_t{1}}});
  const ValueId losses = counted_only(
      builder.emit("Mul", {builder.emit("Neg", {builder.reshape(chosen, each)}), weights}));
  enum { mean, sum, none };
  const size_t reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction == none) {
    return losses;
  }
  const auto total = [&](ValueId value) {
    return builder.reshape(builder.emit("ReduceSum", {value}), {});
  };
  return reduction == sum ? total(losses)
                          : builder.emit("Div", {total(losses), total(counted_only(weights))});
}

Ids negative_log_likelihood(const Call& call, Builder& builder) {
  return {weigh_labels(call, builder, call.id(0))};
}

Ids cross_entropy(const Call& call, Builder& builder) {
  const ValueId logarithms = builder.emit("LogSoftmax", {call.id(0)}, {{"axis", int64_t{1}}});
  return {weigh_labels(call, builder, logarithms), logarithms};
}

}  // namespace

Operators loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss", 12, 3, negative_log_likelihood},
      {"SoftmaxCrossEntropyLoss", 12, 3, cross_entropy},
  };
}

}  // namespace runoff::engine::ops
