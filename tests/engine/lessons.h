// Small lessons for the tests of training.
#pragma once

#include "engine/gradients/trainer.h"
#include "engine/network.h"

namespace runoff::engine {

// Ends a network that has no input: one example, whose scores are that value plus the input. All
// its weights of floats but the scalars are parameters, or statistics if it `goes_by_batch`.
Lesson lesson_of(Network& network, const std::string& value, bool goes_by_batch = false);
// Of one step, for each parameter.
TensorSet gradients_of(Lesson lesson, const Options& options);

// Two dense layers with batch normalisation and dropout between them, on 50 examples of 3 classes.
Lesson small_classifier();

// The reference kernels, and each instruction set.
std::vector<Options> every_kind_of_kernel();
// Within that share of the largest value.
testing::AssertionResult is_relatively_close(const Tensor& got, const Tensor& want, double share);

}  // namespace runoff::engine
