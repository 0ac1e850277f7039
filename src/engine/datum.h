// What flows along an edge of a graph, and the limits on a model that is not trusted.
#pragma once

#include <variant>
#include <vector>

#include "base/tensor.h"

namespace runoff::engine {

// Copies share their list until one of them is changed, so that a loop reads one for nothing.
// Nothing else ever writes to the elements of its tensors.
class Sequence {
 public:
  Sequence() = default;
  Sequence(std::initializer_list<Tensor> tensors) { edit() = tensors; }

  const std::vector<Tensor>& tensors() const;
  std::vector<Tensor>& edit();

  size_t size() const { return tensors().size(); }
  bool empty() const { return tensors().empty(); }
  const Tensor& operator[](size_t index) const { return tensors()[index]; }
  auto begin() const { return tensors().begin(); }
  auto end() const { return tensors().end(); }
  void push_back(Tensor tensor) { edit().push_back(std::move(tensor)); }

 private:
  std::shared_ptr<std::vector<Tensor>> tensors_;
};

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
  // For so many tensors, which are held at once and have these elements together.
  void check_list(int64_t tensors, DType dtype, int64_t total) const;
};

}  // namespace runoff::engine
