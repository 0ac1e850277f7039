// The user's arrays, read from --input or --expected and fitted to the model.
#pragma once

#include "graph/graph.h"

namespace runoff {

inline constexpr size_t max_samples = 50'000;

enum class Side { inputs, outputs };

// Each argument is `[NAME=]PATH`: an .npy, .npz or .pb file, or a folder of them. Returns one set
// of tensors for each sample, in the types and ranks of `values`. Not every value need be there.
std::vector<TensorSet> read_samples(const std::vector<std::string>& arguments,
                                    const std::vector<ValueInfo>& values, Side side,
                                    std::vector<std::string>& notes);

}  // namespace runoff
