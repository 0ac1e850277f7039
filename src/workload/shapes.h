// Settles the dynamic dimensions of a model's inputs: from --shape, from data, and by default.
#pragma once

#include "graph/signature.h"
#include "workload/shape_spec.h"

namespace runoff {

// The inputs, with each size that `specs` settle made known, under all its names.
std::vector<ValueInfo> apply_shapes(std::vector<ValueInfo> inputs,
                                    const std::vector<ShapeSpec>& specs);

// The shape of an input, with safe defaults for what is still unknown. Each default but a batch of
// 1 is stated in `notes`. Throws InputError, asking for --shape, where none is safe.
std::vector<Shape> complete_shapes(std::vector<ValueInfo> inputs, std::vector<std::string>& notes);

}  // namespace runoff
