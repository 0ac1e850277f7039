#include "race/locate_trial.h"

#include <algorithm>

#include "race/parity_error.h"

namespace runoff {
namespace {

// Another plan rounds in another order, which moves an error near the limit to either side of it.
// So a mismatch counts as gone only once it has shrunk by this much too.
constexpr double vanishing_factor = 4;

}  // namespace

double largest_error(const Tensor* got, const Tensor& want) {
  if (got == nullptr || got->type() != want.type()) {
    return std::numeric_limits<double>::infinity();
  }
  if (as_text(got->bytes()) == as_text(want.bytes())) {
    return 0;
  }
  MeanSquare scale;
  if (want.size() < least_values_for_scale) {
    scale.add(want);
  }
  return std::ranges::max(element_errors(*got, want, scale.root()));
}

double largest_error(const TensorSet& got, const TensorSet& want) {
  double largest = 0;
  for (const auto& [name, tensor] : want) {
    largest = std::max(largest, largest_error(find_tensor(got, name), tensor));
  }
  return largest;
}

Trial::Trial(Party contestant, Party reference, TrialTerms terms, Progress& progress)
    : contestant_(contestant),
      reference_(reference),
      terms_(std::move(terms)),
      progress_(progress) {
  for (const auto& [name, tensor] : terms_.wanted) {
    reference_values_[name] = tensor;
  }
  baseline_ = expose_contestant({});
  const double error = largest_error(baseline_, terms_.wanted);
  if (error <= terms_.limit) {
    if (error <= std::min(terms_.checked_error, terms_.limit) / vanishing_factor) {
      throw Error(
          "a fresh worker gets {} right, so the fault comes and goes, or depends on earlier calls",
          terms_.sample);
    }
    // A row that its predictions condemned may be within the limit of its precision.
    terms_.limit = error / 2;
  }
  visible_error_ = std::min(terms_.limit, error / vanishing_factor);
}

void Trial::count_probe() {
  progress_.step(text("locating {}: probe {}, {}", terms_.contestant, ++probes_, activity_),
                 std::nullopt);
}

bool Trial::is_comparable(const std::string& tensor) const {
  return contestant_.wiring.producer(tensor) && reference_.wiring.producer(tensor) &&
         !refused_.contains(tensor);
}

void Trial::fetch_reference(const Names& tensors) {
  try {
    const TensorSet values = reference_.prober.expose(tensors);
    if (largest_error(values, terms_.wanted) > terms_.limit) {
      throw Error("its outputs change");
    }
    for (const std::string& name : tensors) {
      const Tensor* value = find_tensor(values, name);
      if (value == nullptr) {
        throw Error("\"{}\" is missing from its answer", name);
      }
      reference_values_[name] = *value;
    }
  } catch (const Error& error) {
    if (tensors.size() == 1) {
      refused_.insert(tensors[0]);
    }
    throw Error("in the reference, {}", error.what());
  }
}

TensorSet Trial::reference_values(const Names& tensors) {
  Names missing = tensors;
  std::erase_if(missing, [&](const std::string& name) { return reference_values_.contains(name); });
  if (!missing.empty()) {
    fetch_reference(missing);
  }
  TensorSet values;
  for (const std::string& name : tensors) {
    values.push_back({name, reference_values_.at(name)});
  }
  return values;
}

TensorSet Trial::expose_contestant(const Names& tensors) {
  count_probe();
  TensorSet values = contestant_.prober.expose(tensors);
  for (const auto& [name, tensor] : values) {
    contestant_types_[name] = tensor.dtype();
  }
  return values;
}

std::optional<TensorSet> Trial::expose(const Names& tensors) {
  const TensorSet all = expose_contestant(tensors);
  if (largest_error(all, terms_.wanted) <= visible_error_) {
    return std::nullopt;
  }
  TensorSet values;
  for (const std::string& name : tensors) {
    const Tensor* value = find_tensor(all, name);
    if (value == nullptr) {
      throw Error("\"{}\" is missing from the worker's answer", name);
    }
    values.push_back({name, *value});
  }
  return values;
}

// The model's own outputs must keep their types.
bool Trial::changes_type(const std::string& name, DType from, DType to) const {
  return terms_.mixed_types && from != to && is_floating(from) && is_floating(to) &&
         find_tensor(terms_.wanted, name) == nullptr;
}

TensorSet Trial::in_reference_types(TensorSet got) {
  const TensorSet wanted = reference_values(names_of(got));
  for (size_t index = 0; index < got.size(); ++index) {
    auto& [name, tensor] = got[index];
    if (changes_type(name, tensor.dtype(), wanted[index].tensor.dtype())) {
      tensor = tensor.cast(wanted[index].tensor.dtype());
    }
  }
  return got;
}

TensorSet Trial::values_for_contestant(const Names& tensors) {
  TensorSet values = reference_values(tensors);
  if (!terms_.mixed_types) {
    return values;
  }
  Names unseen = tensors;
  std::erase_if(unseen, [&](const std::string& name) { return contestant_types_.contains(name); });
  if (!unseen.empty()) {
    expose_contestant(unseen);
  }
  for (auto& [name, tensor] : values) {
    if (changes_type(name, tensor.dtype(), contestant_types_[name])) {
      tensor = tensor.cast(contestant_types_[name]);
    }
  }
  return values;
}

TensorSet Trial::with_inputs(TensorSet tensors) const {
  tensors.insert(tensors.end(), terms_.inputs.begin(), terms_.inputs.end());
  return tensors;
}

Excerpt Trial::excerpt(const Names& given, const Names& outputs) {
  // In one run, not two.
  Names all = given;
  all.insert(all.end(), outputs.begin(), outputs.end());
  const TensorSet values = values_for_contestant(all);
  const auto middle = values.begin() + std::ssize(given);
  return make_excerpt(wiring(), with_inputs({values.begin(), middle}), {middle, values.end()});
}

Excerpt Trial::reference_excerpt(const TensorSet& given, const Names& outputs) {
  return make_excerpt(reference_.wiring, with_inputs(given), reference_values(outputs));
}

TensorSet Trial::run_contestant(const Excerpt& excerpt) {
  count_probe();
  return contestant_.prober.run(excerpt);
}

}  // namespace runoff
