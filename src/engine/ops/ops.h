// What passes and fast kernels share with the operators' definitions.
#pragma once

#include "engine/operator.h"
#include "engine/ops/axes.h"

namespace runoff::engine::ops {

// A view of the first input, as it is.
Binding identity(const Call& call);
double normalization_epsilon(const Node& node);
// The axis that a Softmax runs along.
AxisSplit softmax_lines(const Call& call);
// For each axis of the input of a ReduceMean or one of its kin, whether it is reduced.
std::vector<bool> reduced_axes(const Call& call);
// Nothing for an operator that is no Activation, or whose parameters are computed in the run.
std::optional<Activation> activation_of(const Call& call);

}  // namespace runoff::engine::ops
