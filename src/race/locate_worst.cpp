#include "race/locate_worst.h"

#include <algorithm>

#include "race/scorecard.h"

namespace runoff {
namespace {

double error_of(const Hearing& hearing, size_t sample, const NamedTensor& want, double pooled_rms) {
  const Tensor* got = find_tensor(hearing.answers[sample], want.name);
  if (got == nullptr || got->type() != want.tensor.type()) {
    return std::numeric_limits<double>::infinity();
  }
  const Answers& operands = hearing.truth.operands;
  const bool only_ties =
      sample < operands.size() && !is_floating(got->dtype()) &&
      judge({{{want.name, *got}}}, {{want}}, hearing.rules, {operands[sample]}).differing.empty();
  if (only_ties || got->size() == 0 || hearing.rules.unstable.contains(want.name)) {
    return 0;
  }
  return std::ranges::max(element_errors(*got, want.tensor, pooled_rms));
}

}  // namespace

void WorstCases::add(const Hearing& hearing) {
  Record& record = records_[hearing.row];
  if (hearing.is_first) {
    record = {};
  }
  record.differing = hearing.differing;
  record.limit = hearing.rules.limit;
  const Answers& wanted = hearing.truth.answers;
  for (const TensorSet& outputs : wanted) {
    for (const auto& [name, tensor] : outputs) {
      record.scales[name].add(tensor);
    }
  }
  for (size_t index = 0; index < wanted.size(); ++index) {
    const Sample& sample = hearing.truth.samples[index];
    const auto candidate =
        std::make_shared<Candidate>(Candidate{sample.name, sample.prepared.inputs, wanted[index]});
    for (const NamedTensor& want : wanted[index]) {
      const double error = error_of(hearing, index, want, record.scales[want.name].root());
      candidate->errors[want.name] = error;
      std::shared_ptr<const Candidate>& worst = record.worst[want.name];
      if (!worst || error > worst->errors.at(want.name)) {
        worst = candidate;
      }
    }
  }
}

std::optional<WorstCase> WorstCases::of(size_t row) const {
  const auto found = records_.find(row);
  if (found == records_.end()) {
    return std::nullopt;
  }
  const Record& record = found->second;
  // Where the predictions decided, no output need be past the limit.
  const auto counts = [&](const std::string& output) {
    return record.differing.empty() || record.differing.contains(output);
  };
  const Candidate* worst = nullptr;
  double largest = 0;
  for (const auto& [output, candidate] : record.worst) {
    if (counts(output) && candidate->errors.at(output) > largest) {
      worst = candidate.get();
      largest = candidate->errors.at(output);
    }
  }
  if (worst == nullptr) {
    return std::nullopt;
  }
  WorstCase chosen{worst->sample, worst->inputs, worst->wanted, largest};
  std::erase_if(chosen.wanted, [&](const NamedTensor& output) {
    const double error = worst->errors.at(output.name);
    return !counts(output.name) || (error < largest && error <= record.limit);
  });
  return chosen;
}

}  // namespace runoff
