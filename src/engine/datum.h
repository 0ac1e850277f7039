// What flows along an edge of a graph, and the limits on a model that is not trusted.
#pragma once

#include <variant>
#include <vector>

#include "base/tensor.h"

namespace runoff::engine {

// Nothing else ever writes to the elements of its tensors.
using Sequence = std::vector<Tensor>;
// An optional value is what it holds, or std::monostate.
using Datum = std::variant<std::monostate, Tensor, Sequence>;

// Once functions are inlined and operators expanded, in all graphs together.
inline constexpr int64_t max_operations = 4'000'000;
// Of functions and of the bodies of If, Loop, Scan and SequenceMap, together.
inline constexpr int max_call_depth = 64;

// Going past one is an InputError.
struct Limits {
  // Of a tensor, of a sequence, and of what a loop collects. A size of 0 counts as 1.
  int64_t elements = max_elements;
  // How often one run may enter the body of any If, Loop, Scan or SequenceMap.
  int64_t iterations = 10'000'000;

  // Also refuses a tensor that no allocation may hold.
  void check(const TensorType& type) const;
};

}  // namespace runoff::engine
