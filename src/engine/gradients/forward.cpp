#include "engine/gradients/forward.h"

#include "engine/ops/ops.h"

namespace runoff::engine::gradients {
namespace {

// A Gemm or MatMul by weights that change.
bool is_dense_layer(const Call& call) {
  if (!call.operation().is("Gemm") && !call.operation().is("MatMul")) {
    return false;
  }
  const Shape& weights = call.shape(1);
  if (call.input(1).constant || weights.size() != 2 || call.shape(0).size() < 2 ||
      !is_floating(call.dtype(0)) || element_count(weights) == 0) {
    return false;
  }
  return !call.flag("transA") && call.real("alpha", 1) == 1 && call.real("beta", 1) == 1 &&
         (!call.has(2) || call.shape(2) == Shape{weights[call.flag("transB") ? 0 : 1]});
}

Ids dense_layer(const Call& call, Builder& builder) {
  Shape shape = call.shape(0);
  Ids inputs = call.operation().inputs;
  inputs[0] = builder.reshape(inputs[0], {ops::span_of(shape, 0, shape.size() - 1), shape.back()});
  const ValueId product = builder.emit(plain_gemm, inputs, call.node().attributes)[0];
  shape.back() = builder.shape(product)[1];
  return {builder.reshape(product, shape)};
}

Ids by_stored_statistics(const Call& call, Builder& builder) {
  const Shape channels =
      ops::followed_by({1, call.shape(1).at(0)}, Shape(call.shape(0).size() - 2, 1));
  const ValueId variance =
      builder.with_number("Add", call.id(4), ops::normalization_epsilon(call.node()));
  const ValueId scale = builder.emit("Div", {call.id(1), builder.emit("Sqrt", {variance})});
  const ValueId shift = builder.emit("Sub", {call.id(2), builder.emit("Mul", {call.id(3), scale})});
  const ValueId scaled = builder.emit("Mul", {call.id(0), builder.reshape(scale, channels)});
  return {builder.emit("Add", {scaled, builder.reshape(shift, channels)})};
}

Ids by_batch_statistics(const Call& call, Builder& builder) {
  return builder.emit(normalize_batch,
                      {call.id(0), call.id(1), call.id(2), no_value, call.id(3), call.id(4)},
                      call.node().attributes);
}

// The clock has taken the place of its `training_mode`.
Ids random_dropout(const Call& call, Builder& builder) {
  const float ratio =
      call.has(1) ? call.known_number(1).at<float>(0) : call.node().get("ratio", 0.5F);
  if (!(ratio >= 0 && ratio < 1)) {
    throw InputError("the ratio must be at least 0 and below 1, not {}", ratio);
  }
  constexpr int64_t first_stream = 2;
  const ValueId mask = builder.emit(
      drop_mask, {call.id(2)},
      {{"shape", call.shape(0)}, {"ratio", ratio}, {"stream", first_stream + call.id(0)}})[0];
  return {builder.emit("Mul", {call.id(0), mask})};
}

const Operator dense{"Gemm", 1, 3, dense_layer};
const Operator stored_normalization{"BatchNormalization", 1, 5, by_stored_statistics};
const Operator batch_normalization{"BatchNormalization", 1, 5, by_batch_statistics};
const Operator dropout{"Dropout", 1, 3, random_dropout};

void adapt(const Program& program, Operation& operation, ValueId clock) {
  const Call call(program, operation);
  if (operation.definition->body.perform != nullptr) {
    throw UnsupportedError(
        "its result depends on more than its inputs' shapes, so a training "
        "step cannot be planned");
  }
  if (is_dense_layer(call)) {
    operation.definition = &dense;
  } else if (operation.is("BatchNormalization") && call.shape(0).size() >= 2) {
    const auto changes = [&](size_t slot) { return !call.input(slot).constant; };
    if (clock != no_value && changes(3) && changes(4)) {
      operation.definition = &batch_normalization;
    } else if (changes(1) || changes(2) || changes(3) || changes(4) || call.flag("training_mode")) {
      operation.definition = &stored_normalization;
    }
  } else if (operation.is("Dropout") && clock != no_value && operation.outputs.size() == 1) {
    operation.definition = &dropout;
    operation.inputs.resize(3, no_value);
    operation.inputs[2] = clock;
  }
}

}  // namespace

void add_forward(Program& program, Builder& builder, std::vector<Operation> operations,
                 ValueId clock) {
  for (Operation& operation : operations) {
    builder.resolve(operation.inputs);
    blaming(*operation.node, [&] {
      adapt(program, operation, clock);
      builder.add(std::move(operation));
    });
  }
  builder.resolve(program.outputs);
}

}  // namespace runoff::engine::gradients
