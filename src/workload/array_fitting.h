// One file of arrays, matched to a model's inputs or outputs and cut into samples.
#pragma once

#include "workload/data_files.h"

namespace runoff {

// "input" or "output".
std::string noun_of(Side side);

// The value that has the file's name, or its position as in input_0.pb. Null if there is none.
const ValueInfo* value_named_by(const Path& file, const std::vector<ValueInfo>& values, Side side);

// One set of tensors for each sample, in the types and ranks of `values`.
std::vector<TensorSet> fit_arrays(const DataArgument& file, const std::vector<ValueInfo>& values,
                                  Side side, std::vector<std::string>& notes);

}  // namespace runoff
