#include "race/scorecard.h"

namespace runoff {

Scorecard::Scorecard(const Processing& processing, ParityRules rules)
    : processing_(processing), judge_(std::move(rules)), tally_(processing) {}

void Scorecard::add(const Answers& answers, const Truth& truth) {
  std::vector<std::string> names;
  for (size_t sample = 0; sample < answers.size(); ++sample) {
    names.push_back(truth.samples[sample].name);
    if (processing_.task != Task::none && unusable_.empty()) {
      tally(truth.samples[sample], answers[sample],
            truth.predictions.empty() ? nullptr : &truth.predictions[sample]);
    }
  }
  judge_.add(answers, {truth.answers, truth.operands, names});
}

void Scorecard::tally(const Sample& sample, const TensorSet& outputs,
                      const std::vector<Prediction>* want) {
  std::vector<Prediction> got;
  try {
    got = postprocess(processing_, sample.prepared, outputs);
  } catch (const InputError& error) {
    // If the reference's outputs suit the task, the fault is this row's.
    if (want == nullptr) {
      throw;
    }
    unusable_ = error.what();
    return;
  }
  if (want != nullptr && want->size() != got.size()) {
    unusable_ = text("it gives {} for {}, not {}", counted(std::ssize(got), "prediction"),
                     sample.name, want->size());
    return;
  }
  for (size_t row = 0; row < got.size(); ++row) {
    if (const std::optional<Item> item = sample.item(row, got.size())) {
      tally_.add(*item, got[row], want == nullptr ? nullptr : &(*want)[row]);
    }
  }
}

std::optional<Agreement> Scorecard::agreement() const {
  if (processing_.task == Task::none || !unusable_.empty()) {
    return std::nullopt;
  }
  return tally_.conclude();
}

Judgement Scorecard::judge_predictions(double threshold) const {
  Judgement judgement = judge_values();
  const Agreement found = tally_.conclude();
  if (judgement.malformed) {
    return judgement;
  }
  if (!unusable_.empty()) {
    return {Status::mismatch, unusable_, judgement.error};
  }
  if (found.scores.empty() || judgement.vacuous) {
    return judgement;
  }
  if (tally_.saw_one_class() && judgement.status == Status::mismatch) {
    judgement.reason += "; predictions can decide only if the inputs show several classes";
    return judgement;
  }
  const Score& score = found.scores[0];
  judgement.by_predictions = true;
  judgement.status = score.value >= threshold ? Status::ok : Status::mismatch;
  judgement.reason = judgement.status == Status::ok
                         ? ""
                         : text(
                               "{} over {}: {:.4g}, under the {:g} required "
                               "(--min-agreement)",
                               score.title, counted(found.inputs, "input"), score.value, threshold);
  return judgement;
}

}  // namespace runoff
