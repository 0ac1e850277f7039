// One contestant and its reference, side by side on one input.
#pragma once

#include "base/progress.h"
#include "graph/excerpt.h"

namespace runoff {

inline constexpr size_t longest_message = 200;

// Runs variants of one model on one runtime. Both methods throw Error if that fails.
class Prober {
 public:
  virtual ~Prober() = default;
  // The whole model, on the trial's input: its own outputs, and these as well.
  virtual TensorSet expose(const Names& tensors) = 0;
  virtual TensorSet run(const Excerpt& excerpt) = 0;
};

struct Party {
  const Wiring& wiring;
  Prober& prober;
};

struct TrialTerms {
  std::string contestant;
  std::string sample;
  TensorSet inputs;
  // The outputs that differed, as the reference gives them.
  TensorSet wanted;
  double limit = 1e-3;
  // The error that the check saw.
  double checked_error = 0;
  // What rounding alone can cause in one node.
  double noise = 0;
  // The files are stored in different precisions, so one name may have two types.
  bool mixed_types = false;
};

// The largest parity error; infinite if `got` is null, or of another type or shape.
double largest_error(const Tensor* got, const Tensor& want);
// The same over all of `want`.
double largest_error(const TensorSet& got, const TensorSet& want);

// Methods throw Error if a runtime fails.
class Trial {
 public:
  // Runs the contestant as it is, and throws Error if the mismatch does not show.
  Trial(Party contestant, Party reference, TrialTerms terms, Progress& progress);

  // The contestant's.
  const Wiring& wiring() const { return contestant_.wiring; }
  const Wiring& reference_wiring() const { return reference_.wiring; }
  const TrialTerms& terms() const { return terms_; }
  // The contestant's outputs with nothing exposed.
  const TensorSet& baseline() const { return baseline_; }
  // Runs of the contestant, so far.
  int64_t probes() const { return probes_; }
  // For the progress line.
  void set_activity(std::string activity) { activity_ = std::move(activity); }

  // Whether nodes of both files compute it, and the reference has not refused to give it.
  bool is_comparable(const std::string& tensor) const;
  TensorSet reference_values(const Names& tensors);
  // The contestant's values, or nothing if the mismatch does not show while they are exposed.
  std::optional<TensorSet> expose(const Names& tensors);
  // `got` in the types that the reference has for these names, where that may differ.
  TensorSet in_reference_types(TensorSet got);

  // The part of the contestant's file between these tensors, with the reference's values.
  Excerpt excerpt(const Names& given, const Names& outputs);
  // The same of the reference's file.
  Excerpt reference_excerpt(const TensorSet& given, const Names& outputs);
  TensorSet run_contestant(const Excerpt& excerpt);
  TensorSet run_reference(const Excerpt& excerpt) { return reference_.prober.run(excerpt); }

 private:
  TensorSet expose_contestant(const Names& tensors);
  void fetch_reference(const Names& tensors);
  TensorSet values_for_contestant(const Names& tensors);
  TensorSet with_inputs(TensorSet tensors) const;
  bool changes_type(const std::string& name, DType from, DType to) const;
  void count_probe();

  Party contestant_;
  Party reference_;
  TrialTerms terms_;
  Progress& progress_;
  std::string activity_ = "running it again";
  TensorSet baseline_;
  double visible_error_ = 0;
  int64_t probes_ = 0;
  std::map<std::string, Tensor> reference_values_;
  std::set<std::string> refused_;
  std::map<std::string, DType> contestant_types_;
};

}  // namespace runoff
