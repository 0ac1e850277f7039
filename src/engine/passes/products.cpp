// Finds attention, and the other products of matrices that are both computed in the run.
#include "engine/cpu/attention.h"
#include "engine/cpu/kernels.h"
#include "engine/ops/ops.h"
#include "engine/passes/passes.h"
#include "engine/passes/tracing.h"

namespace runoff::engine {
namespace {

using cpu::ScoreStep;

bool multiplies_matrices(const Links& links, const Operation& operation) {
  const auto is_matrix = [&](ValueId id) {
    return links.holds_floats(id) && links.shape(id).size() >= 2;
  };
  return operation.is("MatMul") && std::ranges::all_of(operation.inputs, is_matrix);
}

// That of an operand, with the product's batch.
Shape operand_shape(const Call& product, size_t slot) {
  const Shape& own = product.shape(slot);
  Shape shape = product.output().type.shape;
  std::copy(own.end() - 2, own.end(), shape.end() - 2);
  return shape;
}

Reading trace_operand(const Links& links, const Operation& product, size_t slot, bool scales) {
  return trace_any(links, product.inputs[slot],
                   {.shape = operand_shape(links.call(product), slot), .scales = scales});
}

// A product can always write its own output.
Writing trace_result(const Links& links, Operation& product) {
  const Wish wish{.shape = links.shape(product.outputs[0]), .dense_axis = 1};
  return trace_target(links, product, wish).value_or(Writing{&product});
}

cpu::ProductSizes sizes_of_product(const Call& product) {
  const Shape& shape = product.output().type.shape;
  return {.items = ops::span_of(shape, 0, shape.size() - 2),
          .rows = shape[shape.size() - 2],
          .depth = product.shape(0).back(),
          .columns = shape.back()};
}

// Follows the scores from the product that makes them to the one that uses them.
class AttentionFinder {
 public:
  AttentionFinder(const Links& links, const Operation& first)
      : links_(links), first_(first), scores_(first.outputs[0]) {
    found_.scores = sizes_of_product(links.call(first));
  }

  bool fuse() {
    constexpr int most_steps = 16;
    for (int count = 0; count < most_steps && advance(&AttentionFinder::take_step); ++count) {
    }
    if (!advance(&AttentionFinder::take_softmax)) {
      return false;
    }
    take_guard();
    while (advance(&AttentionFinder::take_view)) {
    }
    Operation* second = links_.sole_reader(scores_);
    if (second == nullptr || !multiplies_matrices(links_, *second) ||
        second->inputs[0] != scores_ ||
        sizes_of_product(links_.call(*second)).items != found_.scores.items) {
      return false;
    }
    const Reading queries = trace_operand(links_, first_, 0, true);
    const Reading keys = trace_operand(links_, first_, 1, true);
    const Reading values = trace_operand(links_, *second, 1, false);
    const Writing result = trace_result(links_, *second);
    found_.factor *= queries.factor * keys.factor;
    found_.value_size = links_.shape(second->outputs[0]).back();
    found_.operands = {queries.stack, keys.stack, values.stack};
    found_.output = result.stack;
    inputs_[0] = queries.source;
    inputs_[1] = keys.source;
    inputs_[2] = values.source;
    take_over(*result.last, first_.node, inputs_, cpu::attention, found_);
    return true;
  }

 private:
  // Moves on to the scores' only reader if that keeps the matrices as they are and is taken.
  bool advance(bool (AttentionFinder::*take)(const Operation&)) {
    const Operation* reader = links_.sole_reader(scores_);
    if (reader == nullptr || !keeps_matrices(*reader) || !(this->*take)(*reader)) {
      return false;
    }
    scores_ = reader->outputs[0];
    return true;
  }

  bool keeps_matrices(const Operation& reader) const {
    const Shape& before = links_.shape(scores_);
    const Shape& after = links_.shape(reader.outputs[0]);
    return links_.holds_floats(reader.outputs[0]) && after.size() >= 2 &&
           element_count(after) == element_count(before) &&
           std::equal(before.end() - 2, before.end(), after.end() - 2);
  }

  bool take_view(const Operation& reader) { return reader.is_view(); }

  bool take_step(const Operation& reader) {
    if (const std::optional<Scaling> scaling = scaling_of(links_, reader)) {
      if (found_.steps.empty() && found_.factor == 1) {
        found_.factor *= scaling->factor;
      } else {
        found_.steps.push_back({.kind = ScoreStep::Kind::scale, .number = scaling->factor});
      }
      return true;
    }
    if (reader.is("Add")) {
      return take_operand({.kind = ScoreStep::Kind::add}, reader,
                          reader.inputs[0] == scores_ ? 1 : 0);
    }
    if (reader.is("Where")) {
      const bool fills_where = reader.inputs[2] == scores_;
      const std::optional<double> filler = links_.number(reader.inputs[fills_where ? 1 : 2]);
      return filler && take_operand({.kind = ScoreStep::Kind::fill,
                                     .number = static_cast<float>(*filler),
                                     .fills_where = fills_where},
                                    reader, 0);
    }
    if (reader.is("Tanh")) {
      found_.steps.push_back({.kind = ScoreStep::Kind::tanh});
      return true;
    }
    return reader.is("Band") ? take_band(reader) : reader.is_view();
  }

  bool take_operand(ScoreStep step, const Operation& reader, size_t slot) {
    const Wish wish{.shape = links_.shape(reader.outputs[0])};
    std::optional<Reading> reading = trace_source(links_, reader.inputs[slot], wish);
    if (reading && reading->stack.strides[1] != 0 && reading->stack.strides[1] != 1) {
      reading = trace_source(links_, reader.inputs[slot], {.shape = wish.shape, .dense_axis = 1});
    }
    if (!reading) {
      return false;
    }
    step.slot = inputs_.size();
    step.operand = reading->stack;
    inputs_.push_back(reading->source);
    found_.steps.push_back(step);
    return true;
  }

  // The keys outside it are never looked at, so nothing but the softmax may follow.
  bool take_band(const Operation& reader) {
    const Operation* next = links_.sole_reader(reader.outputs[0]);
    if (next == nullptr || !next->is("MaskedSoftmax")) {
      return false;
    }
    found_.band = ops::Band::of(links_.call(reader));
    found_.heads = links_.shape(scores_)[1];
    found_.lengths_slot = inputs_.size();
    inputs_.push_back(reader.input(1));
    return true;
  }

  bool take_softmax(const Operation& reader) {
    found_.zeroes_masked_rows = reader.is("MaskedSoftmax");
    if (!reader.is("Softmax") && !reader.is("MaskedSoftmax")) {
      return false;
    }
    const ops::AxisSplit lines = ops::softmax_lines(links_.call(reader));
    return lines.inner == 1 && lines.size == found_.scores.columns;
  }

  // Where(IsNaN(weights), 0, weights), with which PyTorch's exporter follows the softmax.
  void take_guard() {
    const Operation* choice = links_.last_reader(scores_);
    if (links_.uses(scores_) != 2 || choice == nullptr || !choice->is("Where") ||
        choice->inputs[2] != scores_ || links_.number(choice->inputs[1]) != 0.0 ||
        !keeps_matrices(*choice)) {
      return;
    }
    const Operation* test = links_.producer(choice->inputs[0], "IsNaN");
    if (test != nullptr && test->inputs[0] == scores_ && links_.uses(choice->inputs[0]) == 1) {
      found_.zeroes_masked_rows = true;
      found_.zeroes_undefined_rows = true;
      scores_ = choice->outputs[0];
    }
  }

  const Links& links_;
  const Operation& first_;
  ValueId scores_;
  cpu::Attention found_;
  Ids inputs_ = Ids(3);
};

void absorb_moves(const Links& links, Operation& product) {
  const Reading left = trace_operand(links, product, 0, false);
  const Reading right = trace_operand(links, product, 1, false);
  const Writing result = trace_result(links, product);
  const cpu::BatchedProduct details{sizes_of_product(links.call(product)), left.stack, right.stack,
                                    result.stack};
  take_over(*result.last, product.node, {left.source, right.source}, cpu::batched_product, details);
}

}  // namespace

void fuse_attention(Program& program) {
  const Links links(program);
  for (const Operation& operation : program.operations) {
    if (multiplies_matrices(links, operation)) {
      AttentionFinder(links, operation).fuse();
    }
  }
  prune(program);
}

void batch_products(Program& program) {
  const Links links(program);
  for (Operation& operation : program.operations) {
    if (multiplies_matrices(links, operation) &&
        !cpu::matrix_product.accepts(links.call(operation))) {
      absorb_moves(links, operation);
    }
  }
  prune(program);
}

}  // namespace runoff::engine
