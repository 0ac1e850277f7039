// Attention as one step: softmax(steps(factor * queries * keys)) * values.
#pragma once

#include "engine/cpu/batched.h"
#include "engine/ops/attention.h"

namespace runoff::engine::cpu {

// Something that a model does to the scores before the softmax.
struct ScoreStep {
  enum class Kind { scale, add, fill, tanh };

  Kind kind;
  // The factor of `scale`, or what `fill` writes where its operand equals `fills_where`.
  float number = 0;
  bool fills_where = false;
  // Of `add` and `fill`. Its stride along the keys is 0 or 1.
  size_t slot = 0;
  Stack operand;
};

// The details of the kernel.
struct Attention {
  // Of the first product, whose rows are the queries and whose columns are the keys.
  ProductSizes scores;
  int64_t value_size = 0;
  // The first three inputs, each as its product reads it.
  std::array<Stack, 3> operands;
  Stack output;
  float factor = 1;
  std::vector<ScoreStep> steps;

  // Comes after the steps. Its lengths have one value for so many items.
  std::optional<ops::Band> band;
  size_t lengths_slot = 0;
  int64_t heads = 1;

  // Whether the weights are zeros for a row of minus infinities, and for one that would be NaN.
  bool zeroes_masked_rows = false;
  bool zeroes_undefined_rows = false;
};

}  // namespace runoff::engine::cpu
