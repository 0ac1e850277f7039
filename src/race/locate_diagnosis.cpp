#include "race/locate_diagnosis.h"

#include <algorithm>

#include "graph/difference.h"
#include "race/locate_substitution.h"
#include "race/parity.h"

namespace runoff {
namespace {

// From a node's inputs to its output, an error that grows this much has jumped.
constexpr double jump_factor = 10;
// A node that adds this many times the error it was handed stands out.
constexpr double dominance_factor = 3;
// An error that shrinks this much in the next step has gone.
constexpr double fading_factor = 100;
// Each look further back is for an error this much smaller.
constexpr double descent_factor = 4;
// Putting a tensor right helps if it leaves no more than this share of the outputs' error.
constexpr double helpful_share = 0.8;

double first_digit_of(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)));
  return std::stod(text("{:.0e}", std::floor(value / unit) * unit));
}

class Diagnostician {
 public:
  Diagnostician(Trial& trial, Location& location)
      : trial_(trial),
        terms_(trial.terms()),
        wiring_(trial.wiring()),
        location_(location),
        bisection_(trial) {}

  Diagnosis run() {
    const Span crossing = find_crossing();
    Diagnosis diagnosis{crossing, terms_.limit};
    location_.own_error = own_error(crossing);
    Finding finding = jumps(crossing) ? Finding::amplification : Finding::drift;
    if (is_at_fault(crossing, location_.own_error)) {
      finding = Finding::fault;
    } else if (const std::optional<Span> origin = find_origin(crossing)) {
      finding = Finding::fault;
      location_.amplified_at = {
          crossing.tensor, NodeRecord::of(wiring_.node(crossing.nodes.back())), crossing.error};
      diagnosis = {*origin, first_digit_of(origin->error / 2)};
    }
    if (is_in_doubt(crossing, finding)) {
      if (const std::optional<DecisiveStep> step = find_decisive_step(trial_)) {
        return blame(*step, crossing);
      }
      if (finding != Finding::drift && is_between_files() && !helps()) {
        location_ = {.contestant = location_.contestant,
                     .sample = location_.sample,
                     .reference = location_.reference,
                     .probes = trial_.probes()};
        throw Error(
            "the files first differ in \"{}\", but putting that right does not help the outputs, "
            "and no single later step accounts for them",
            crossing.tensor);
      }
    }
    record(diagnosis, bisection_.value_of(diagnosis.span.tensor));
    location_.finding = finding;
    return diagnosis;
  }

 private:
  bool is_between_files() const { return &wiring_ != &trial_.reference_wiring(); }

  bool helps() const {
    return error_left_ && std::isfinite(*error_left_) &&
           *error_left_ <= helpful_share * largest_error(trial_.baseline(), terms_.wanted);
  }

  // On one file, a node that computes something else is a fault whatever else is wrong. Two files
  // may well differ on purpose, by rounded weights or by a factor that a later node undoes.
  bool is_in_doubt(const Span& crossing, Finding finding) const {
    if (location_.explains_outputs.value_or(true) || is_output(crossing.tensor)) {
      return false;
    }
    return finding != Finding::fault || (is_between_files() && !helps());
  }

  Diagnosis blame(const DecisiveStep& step, const Span& crossing) {
    const Span& span = step.span;
    const double tolerance =
        span.error > terms_.limit ? terms_.limit : first_digit_of(span.error / 2);
    Diagnosis diagnosis{span, tolerance};
    record(diagnosis, &step.value);
    if (crossing.tensor != span.tensor) {
      location_.passed_over.push_back({crossing.tensor, Obstacle::not_the_cause});
    }
    location_.finding = Finding::fault;
    location_.own_error = span.error;
    location_.explains_outputs = step.explains_outputs;
    if (terms_.wanted.size() == 1 && is_output(span.tensor)) {
      location_.explains_outputs.reset();
    }
    location_.amplified_at.reset();
    return diagnosis;
  }

  // Where the error first passes the limit and stays. Tensors may differ to no effect, as when a
  // runtime clips the end of a slice, or when a file has folded the next node into this one.
  Span find_crossing() {
    while (std::optional<Span> span = bisection_.narrow(names_of(terms_.wanted), terms_.limit)) {
      error_left_ = error_without(*span);
      location_.explains_outputs = is_within_limit(error_left_);
      if (location_.explains_outputs.value_or(false) || is_output(span->tensor) || !fades(*span)) {
        return *span;
      }
      bisection_.dismiss(span->tensor);
    }
    throw Error("no node computes the output that differs");
  }

  bool is_output(const std::string& tensor) const {
    return find_tensor(terms_.wanted, tensor) != nullptr;
  }

  bool fades(const Span& span) {
    trial_.set_activity("following the difference");
    const std::optional<double> after = bisection_.error_after(span.tensor);
    return after && *after <= std::min(terms_.limit, span.error / fading_factor);
  }

  // A fault that is too small for the limit where it happens, and is amplified afterwards.
  std::optional<Span> find_origin(Span span) {
    while (span.input_error > terms_.noise) {
      const double threshold = std::max(terms_.noise, span.input_error / descent_factor);
      const std::optional<Span> earlier = bisection_.narrow(span.inputs, threshold);
      if (!earlier || earlier->nodes.back() >= span.nodes.back()) {
        break;
      }
      span = *earlier;
      const std::optional<double> own = own_error(span);
      if (!is_at_fault(span, own)) {
        continue;
      }
      const std::optional<bool> explains = is_within_limit(error_without(span));
      if (explains.value_or(true)) {
        location_.own_error = own;
        location_.explains_outputs = explains;
        return span;
      }
    }
    return std::nullopt;
  }

  bool jumps(const Span& span) const {
    return span.error > terms_.noise && span.error >= jump_factor * span.input_error;
  }

  bool is_at_fault(const Span& span, std::optional<double> own) const {
    if (!own) {
      return jumps(span);
    }
    return *own > terms_.noise &&
           (*own > terms_.limit || *own > dominance_factor * span.input_error);
  }

  // The reference runs the span on what the contestant fed it. Running the contestant on the span
  // alone would not do, since its fault may need the neighbours.
  std::optional<double> own_error(const Span& span) {
    if (span.input_error == 0) {
      return span.error;
    }
    trial_.set_activity("weighing " + wiring_.node(span.nodes.back()).describe());
    try {
      // Each probe rounds in its own way, so the values must all come from one.
      Names names = span.inputs;
      names.push_back(span.tensor);
      const std::optional<TensorSet> exposed = trial_.expose(names);
      if (!exposed) {
        return std::nullopt;
      }
      TensorSet inputs = trial_.in_reference_types(*exposed);
      const NamedTensor output = inputs.back();
      inputs.pop_back();
      const TensorSet right = trial_.run_reference(trial_.reference_excerpt(inputs, {span.tensor}));
      return largest_error({output}, right);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::optional<bool> is_within_limit(std::optional<double> error) const {
    return error ? std::optional(*error <= terms_.limit) : std::nullopt;
  }

  // The error of the rest of the model, with the reference's values in place of the span's.
  std::optional<double> error_without(const Span& span) {
    Names replaced = wiring_.node(span.nodes.back()).outputs;
    Names outputs = names_of(terms_.wanted);
    std::erase_if(outputs,
                  [&](const std::string& name) { return std::ranges::count(replaced, name) != 0; });
    std::erase_if(replaced, [&](const std::string& name) { return wiring_.readers(name).empty(); });
    const auto is_comparable = [&](const std::string& name) { return trial_.is_comparable(name); };
    if (outputs.empty() || !std::ranges::all_of(replaced, is_comparable)) {
      return std::nullopt;
    }
    trial_.set_activity("trying the rest of the model");
    try {
      const Excerpt rest = trial_.excerpt(replaced, outputs);
      return largest_error(trial_.run_contestant(rest), rest.outputs);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::string describe_difference(const Diagnosis& diagnosis, const Tensor* value) {
    const std::string& name = diagnosis.span.tensor;
    const Answers wanted = {trial_.reference_values({name})};
    Judge one({.limit = diagnosis.tolerance});
    one.add({value == nullptr ? TensorSet() : TensorSet{{name, *value}}},
            {wanted, {}, {terms_.sample}});
    return one.conclude().reason;
  }

  bool shares_inner_tensors() const {
    return std::ranges::any_of(wiring_.graph().nodes, [&](const Node& node) {
      return std::ranges::any_of(node.outputs, [&](const std::string& name) {
        return !wiring_.readers(name).empty() && trial_.reference_wiring().producer(name);
      });
    });
  }

  void record(const Diagnosis& diagnosis, const Tensor* value) {
    const Span& span = diagnosis.span;
    for (const size_t index : span.nodes) {
      location_.nodes.push_back(NodeRecord::of(wiring_.node(index)));
    }
    location_.limit = terms_.limit;
    location_.tensor = span.tensor;
    location_.detail = describe_difference(diagnosis, value);
    location_.error = span.error;
    location_.input_error = span.input_error;
    location_.gave_up = span.unfinished;
    location_.measurements = bisection_.measurements();
    location_.passed_over = bisection_.passed_over(span);
    if (is_between_files()) {
      location_.shares_no_tensors = span.nodes.size() > 1 && !shares_inner_tensors();
      location_.differences = describe_differences(wiring_, span.nodes, trial_.reference_wiring());
    }
  }

  Trial& trial_;
  const TrialTerms& terms_;
  const Wiring& wiring_;
  Location& location_;
  Bisection bisection_;
  // In the outputs, once the crossing is put right.
  std::optional<double> error_left_;
};

}  // namespace

Diagnosis diagnose(Trial& trial, Location& location) {
  return Diagnostician(trial, location).run();
}

}  // namespace runoff
