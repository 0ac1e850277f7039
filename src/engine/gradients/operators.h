// The operators that only training has. They are in no table, so a program that only infers links
// none of them. Those that say so change one of their inputs, which must be the plan's own.
#pragma once

#include "engine/builder.h"
#include "engine/gradients/formulas.h"
#include "engine/ops/window.h"

namespace runoff::engine::gradients {

// A plain struct as an attribute, and back.
template <class T>
Attributes with_rule(const T& rule, Attributes attributes = {}) {
  attributes["rule"] = std::string(reinterpret_cast<const char*>(&rule), sizeof(T));
  return attributes;
}

template <class T>
T rule_of(const Call& call) {
  T rule;
  std::memcpy(&rule, call.node().require<std::string>("rule").data(), sizeof(T));
  return rule;
}

// In step_operators.cpp.

// (clock, rows) and a Batching: the rows of this step's batch.
extern const Operator draw_batch;
// (bytes [batch, height, width, channels], clock) and an Augmentation: floats from 0 to 1, with the
// channels first if `channels_first` is set.
extern const Operator augment;
// (clock), `shape`, `ratio` and `stream`: zeros, and elsewhere what keeps the mean at 1.
extern const Operator drop_mask;
// (scores, targets, optional class weights) and a LossRule: the mean loss, and its gradient.
extern const Operator loss;
// (gradients...): the sum of all their squares.
extern const Operator squared_norm;
// (clock, learning rate, loss, tally, optional squared norm) and an UpdateRule: UpdateRates. Moves
// the clock on, and adds the loss and 1 to the two doubles of the tally.
extern const Operator advance_clock;
// (weights, gradient, rates, first moment, optional second), `method` and `decays`: changes the
// weights and moments. Its output means nothing.
extern const Operator update;

// In layer_operators.cpp.

// A Gemm that is never expanded, whatever its operands.
extern const Operator plain_gemm;
// (image, gradient of the output) and a Conv's attributes: the gradient of its weights.
extern const Operator filter_gradient;
// (gradient of the output, value) and an Activation. See slope_takes_result.
extern const Operator activation_gradient;
// (image, gradient of the output, for a maximum the output) and the pooling's attributes.
extern const Operator pool_gradient;
// (image, scale, bias, nothing, running mean, running variance): the result by the batch's own
// statistics, and [2, channels] of their means and inverse deviations. Changes the running ones.
extern const Operator normalize_batch;
// (image, gradient of the output, scale, statistics): the gradients of image, scale and bias.
extern const Operator batch_gradient;
// (rows, indices), `axis` and `size`: sums each row into the place that Gather would take it from.
extern const Operator add_rows;

enum BatchSlot : size_t { running_mean_slot = residual_slot + 1, running_variance_slot };

ops::Window filter_gradient_window(const Call& call);

}  // namespace runoff::engine::gradients
