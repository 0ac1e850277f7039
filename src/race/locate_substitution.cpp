#include "race/locate_substitution.h"

#include <algorithm>

namespace runoff {
namespace {

// The outputs' error must fall by this much at one step.
constexpr double decisive_factor = 3;
// If the reference's values make the outputs this much worse, the files mean other things by them.
constexpr double worsening_factor = 2;
constexpr int most_failed_substitutions = 4;

class SubstitutionSearch {
 public:
  explicit SubstitutionSearch(Trial& trial)
      : trial_(trial), terms_(trial.terms()), wiring_(trial.wiring()) {}

  std::optional<DecisiveStep> run() {
    const double whole = largest_error(trial_.baseline(), terms_.wanted);
    const double threshold = std::isfinite(whole) ? whole / 2 : terms_.limit;
    // The step lies among these. The nodes before `start` are put right.
    std::vector<size_t> suspects = wiring_.upstream(names_of(terms_.wanted));
    std::erase_if(suspects, [&](size_t index) { return shared_outputs(index).empty(); });
    size_t start = 0;
    double before = whole;
    double after = 0;
    int failures = 0;
    while (suspects.size() > 1) {
      const auto middle = suspects.begin() + (std::ssize(suspects) - 1) / 2;
      const std::optional<double> error = error_from(*middle + 1);
      if (!error) {
        if (++failures > most_failed_substitutions) {
          return std::nullopt;
        }
        suspects.erase(middle);
      } else if (*error > threshold) {
        before = *error;
        start = *middle + 1;
        suspects.erase(suspects.begin(), middle + 1);
      } else {
        after = *error;
        suspects.erase(middle + 1, suspects.end());
      }
    }
    if (suspects.empty() || after > before / decisive_factor || before > worsening_factor * whole) {
      return std::nullopt;
    }
    return run_alone(start, shared_outputs(suspects[0]), after <= terms_.limit);
  }

 private:
  bool is_shared(const std::string& tensor) const {
    return wiring_.role(tensor) == Role::data && trial_.is_comparable(tensor);
  }

  Names shared_outputs(size_t index) const {
    Names outputs = wiring_.node(index).outputs;
    std::erase_if(outputs, [&](const std::string& name) {
      return !is_shared(name) ||
             (wiring_.readers(name).empty() && find_tensor(terms_.wanted, name) == nullptr);
    });
    return outputs;
  }

  // What it takes to compute `outputs` if the reference gives the tensors made before `start`.
  Span part_from(size_t start, const Names& outputs) const {
    const auto is_given = [&](const std::string& tensor) {
      return is_shared(tensor) && wiring_.producer(tensor).value_or(start) < start;
    };
    Span part{.nodes = wiring_.upstream(outputs, is_given)};
    std::set<std::string> given;
    for (const size_t index : part.nodes) {
      std::ranges::copy_if(wiring_.reads(index), std::inserter(given, given.end()), is_given);
    }
    part.inputs.assign(given.begin(), given.end());
    return part;
  }

  std::optional<double> error_from(size_t start) {
    Names outputs = names_of(terms_.wanted);
    std::erase_if(outputs, [&](const std::string& name) {
      return wiring_.producer(name).value_or(0) < start;
    });
    trial_.set_activity("trying the model after " + wiring_.node(start - 1).describe());
    try {
      const Excerpt rest = trial_.excerpt(part_from(start, outputs).inputs, outputs);
      return largest_error(trial_.run_contestant(rest), rest.outputs);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::optional<DecisiveStep> run_alone(size_t start, const Names& outputs, bool explains) {
    DecisiveStep step{.span = part_from(start, outputs), .explains_outputs = explains};
    trial_.set_activity("trying " + counted(std::ssize(step.span.nodes), "node") + " alone");
    try {
      const TensorSet got = trial_.run_contestant(trial_.excerpt(step.span.inputs, outputs));
      for (const auto& [name, tensor] : trial_.in_reference_types(got)) {
        const double error = largest_error(&tensor, trial_.reference_values({name})[0].tensor);
        if (error > step.span.error) {
          step.span.tensor = name;
          step.span.error = error;
          step.value = tensor;
        }
      }
    } catch (const Error&) {
      return std::nullopt;
    }
    if (step.span.error <= terms_.noise) {
      return std::nullopt;
    }
    return step;
  }

  Trial& trial_;
  const TrialTerms& terms_;
  const Wiring& wiring_;
};

}  // namespace

std::optional<DecisiveStep> find_decisive_step(Trial& trial) {
  return SubstitutionSearch(trial).run();
}

}  // namespace runoff
