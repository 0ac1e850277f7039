// Narrows down where an error first passes a threshold, exposing a few tensors at a time.
//
// The suspects are the nodes that lead to the earliest tensor known to differ, back to tensors
// known to agree. Each probe exposes the tensors that cross a narrow place near their middle. So a
// residual connection is no way round it, and what is left in the end has inputs that all agree.
#pragma once

#include "race/locate_trial.h"
#include "result/location.h"

namespace runoff {

// Bisection takes about log2(nodes) probes. The rest is for tensors that cannot be exposed.
inline constexpr int64_t most_probes = 200;
inline constexpr int most_fruitless_probes = 24;

struct Span {
  // In order. The last computes `tensor`.
  std::vector<size_t> nodes;
  std::string tensor;
  double error = 0;
  // The computed tensors that it reads. All were measured.
  Names inputs;
  double input_error = 0;
  // It holds tensors that were not tried.
  bool unfinished = false;
};

class Bisection {
 public:
  explicit Bisection(Trial& trial);

  // Among what leads to `targets`, or nothing if no measured error there is above `threshold`.
  std::optional<Span> narrow(const Names& targets, double threshold);
  // The largest error among the next tensors after this one that can be compared, or nothing if
  // they cannot be exposed.
  std::optional<double> error_after(const std::string& tensor);
  // Leaves the tensor out of all further search.
  void dismiss(const std::string& tensor);

  // The contestant's value of a measured tensor, in the reference's type.
  const Tensor* value_of(const std::string& tensor) const { return find_tensor(values_, tensor); }
  std::vector<Measurement> measurements() const;
  // Those inside the span, and the harmless ones.
  std::vector<PassedOver> passed_over(const Span& span) const;

 private:
  bool can_expose(const std::string& tensor) const;
  bool may_go_on() const;
  void record(const TensorSet& values);
  void measure(const Names& tensors);
  std::optional<std::string> earliest_above(const Names& targets, double threshold) const;
  Names choose_tensors(const std::vector<size_t>& suspects) const;
  Span describe(const std::vector<size_t>& nodes, const std::string& tensor) const;

  Trial& trial_;
  const Wiring& wiring_;
  std::map<std::string, double> errors_;
  TensorSet values_;
  std::map<std::string, PassedOver> blocked_;
  int fruitless_probes_ = 0;
};

}  // namespace runoff
