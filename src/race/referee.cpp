#include "race/referee.h"

#include <algorithm>
#include <utility>

#include "base/precision.h"
#include "race/parity_error.h"
#include "race/reference.h"
#include "race/scorecard.h"
#include "runtimes/catalog.h"

namespace runoff {
namespace {

// The limits of low precisions let larger errors pass, but not without a word.
constexpr double notable_error = 0.05;
// With fewer, a single input moves an agreement by more than 1%.
constexpr int64_t telling_inputs = 100;

bool has_low_precision(const Contestant& row) {
  return find_precision(row.precision) > find_precision("fp32");
}

class Referee {
 public:
  Referee(const Subject& subject, const std::vector<Seat>& seats, Collector& collector,
          const ParityOptions& options, Result& result)
      : subject_(subject),
        processing_(subject.workload.processing),
        options_(options),
        result_(result),
        rows_(result.contestants),
        collector_(collector),
        reference_(subject, seats, collector, options.reference, result),
        cards_(rows_.size()) {
    rules_.choices = trace_choices(subject.model.graph);
  }

  void run() {
    hear_chunk();
    question_reference();
    do {
      result_.method.parity_samples += std::ssize(truth_.samples);
    } while (is_worth_going_on() && collector_.advance() && hear_chunk());
    collector_.finish();
    warn_of_weak_outputs();
    warn_of_weak_passes();
  }

 private:
  const Answers& answers(size_t index) { return collector_.from_row(index).answers; }
  bool is_first_chunk() const { return result_.method.parity_samples == 0; }

  // Without a reference, only the labels can still tell something.
  bool is_worth_going_on() {
    return (!truth_.answers.empty() || processing_.task != Task::none) &&
           std::ranges::any_of(rows_, [](const Contestant& row) {
             return row.may_run() || row.status == Status::mismatch;
           });
  }

  // False if the reference has given out.
  bool hear_chunk() {
    const bool had_reference = !truth_.answers.empty();
    truth_ = {};
    for (size_t row = 0; row < rows_.size(); ++row) {
      collector_.from_row(row);
    }
    const Testimony testimony = reference_.testimony();
    blame_input();
    if (had_reference && testimony.answers.empty()) {
      for (Contestant& row : rows_) {
        if (row.status == Status::ok) {
          row.status = Status::inconclusive;
          row.reason = reference_.absence();
        }
      }
      return false;
    }
    establish_truth(testimony);
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (!answers(row).empty()) {
        score(row);
      }
    }
    return true;
  }

  void establish_truth(const Testimony& testimony) {
    truth_ = {.samples = collector_.chunk(), .answers = testimony.answers};
    for (size_t sample = 0; sample < truth_.answers.size(); ++sample) {
      for (const auto& [name, tensor] : truth_.answers[sample]) {
        wanted_values_[name].add(tensor);
      }
      if (processing_.task != Task::none) {
        truth_.predictions.push_back(
            postprocess(processing_, truth_.samples[sample].prepared, truth_.answers[sample]));
      }
    }
    if (!testimony.repeat.empty()) {
      note_unstable_outputs(testimony.repeat);
    }
    look_for_ties();
  }

  // An output in which the reference differs from itself can prove nothing about anybody.
  void note_unstable_outputs(const Answers& repeat) {
    const std::vector<std::string>& random = subject_.survey.random_operators;
    const std::string cause =
        random.empty() ? "" : text(" (the model has the random operator {})", random[0]);
    const Judgement judgement =
        judge(repeat, {truth_.answers[0]}, {.limit = options_.tolerance.value_or(rules_.limit)});
    for (const std::string& output : judgement.differing) {
      rules_.unstable[output] = "cannot be judged: the reference differs from itself" + cause;
    }
  }

  // Some runtimes answer a bad index with zeros. Unless one that checks has accepted the input,
  // such an answer may not win.
  void blame_input() const {
    const bool accepted = reference_.runtime() == "onnxruntime" || reference_.runtime() == "torch";
    if (collector_.index_error().empty() || accepted || subject_.workload.has_expected()) {
      return;
    }
    throw InputError("an input holds an index that is out of range; {}. {}",
                     subject_.workload.synthetic()
                         ? "it was generated, so give real inputs with --input"
                         : "correct the input",
                     collector_.index_error());
  }

  ParityRules rules_for(size_t index) {
    ParityRules rules = rules_;
    rules.limit = rows_[index].parity_limit =
        options_.tolerance.value_or(rows_[index].parity_limit);
    return rules;
  }

  Judgement conclude(Contestant& row, const Scorecard& card) const {
    if (truth_.answers.empty()) {
      return {Status::inconclusive, reference_.absence()};
    }
    Judgement judgement = card.judge_values();
    // A tolerance that the user set holds as well.
    if (processing_.task != Task::none && has_low_precision(row) && !row.is_reference &&
        !(options_.tolerance && judgement.status == Status::mismatch)) {
      const double threshold = options_.min_agreement.value_or(default_threshold(processing_.task));
      judgement = card.judge_predictions(threshold);
      if (judgement.by_predictions && row.agreement) {
        row.agreement->threshold = threshold;
      }
    }
    if (judgement.status == Status::ok && row.runtime == "native" &&
        reference_.runtime() == "native") {
      return {Status::inconclusive, "native is never its own judge"};
    }
    const std::vector<std::string>& random = subject_.survey.random_operators;
    if (judgement.status == Status::mismatch && !random.empty() && rules_.unstable.empty()) {
      return {Status::inconclusive,
              text("the model has the random operator {}, and {}", random[0], judgement.reason)};
    }
    return judgement;
  }

  // Adds the chunk, and leaves the row as it stands so far, in case of an interruption.
  void score(size_t index) {
    if (is_first_chunk()) {
      cards_[index].emplace(processing_, rules_for(index));
    }
    Scorecard& card = cards_[index].value();
    card.add(answers(index), truth_);
    Contestant& row = rows_[index];
    row.agreement = card.agreement();
    if (row.is_reference && row.agreement) {
      row.agreement->scores.clear();
      row.agreement->worst.clear();
    }
    const Judgement judgement = conclude(row, card);
    row.status = judgement.status;
    row.reason = judgement.reason;
    row.parity_error = row.is_reference ? std::nullopt : judgement.error;
    if (options_.listen && !row.is_reference) {
      options_.listen(
          {index, is_first_chunk(), answers(index), truth_, rules_for(index), judgement.differing});
    }
  }

  // What the outputs that differ in this chunk were selected from.
  std::set<std::string> contested_operands() {
    std::set<std::string> operands;
    const bool selects = std::ranges::any_of(
        rules_.choices, [](const auto& choice) { return choice.second.selection.has_value(); });
    for (size_t row = 0; selects && row < rows_.size(); ++row) {
      if (answers(row).empty()) {
        continue;
      }
      for (const std::string& output :
           judge(answers(row), truth_.answers, rules_for(row)).differing) {
        const auto choice = rules_.choices.find(output);
        if (choice != rules_.choices.end() && choice->second.selection) {
          operands.insert(choice->second.selection->operand);
        }
      }
    }
    return operands;
  }

  // Where indices differ, fetches the values that they were chosen from.
  void look_for_ties() {
    const std::set<std::string> operands = contested_operands();
    if (operands.empty()) {
      return;
    }
    std::vector<std::string> computed;
    std::ranges::copy_if(operands, std::back_inserter(computed), [&](const std::string& name) {
      return find_tensor(truth_.samples[0].prepared.inputs, name) == nullptr &&
             find_tensor(truth_.answers[0], name) == nullptr;
    });
    Answers& found = truth_.operands;
    found = computed.empty() ? Answers(truth_.samples.size()) : fetch_inner_tensors(computed);
    for (size_t sample = 0; sample < found.size(); ++sample) {
      for (const TensorSet* known :
           {&truth_.samples[sample].prepared.inputs, &std::as_const(truth_.answers)[sample]}) {
        found[sample].insert(found[sample].end(), known->begin(), known->end());
      }
    }
  }

  Answers fetch_inner_tensors(const std::vector<std::string>& names) {
    const Answers tensors = collector_.inner_tensors(reference_.spec_for("onnxruntime"), names);
    return tensors.empty() ? collector_.inner_tensors(reference_.spec_for("openvino"), names)
                           : tensors;
  }

  // Two runtimes that agree with each other, when none agrees with the reference, cast doubt on it.
  void question_reference() {
    std::vector<size_t> dissenters;
    for (size_t index = 0; index < rows_.size(); ++index) {
      const Contestant& row = rows_[index];
      if (answers(index).empty() || row.runtime == reference_.runtime() || !row.model.empty()) {
        continue;
      }
      if (row.status != Status::mismatch) {
        return;
      }
      dissenters.push_back(index);
    }
    for (const size_t witness : dissenters) {
      for (const size_t other : dissenters) {
        if (rows_[witness].runtime != "native" && rows_[witness].runtime != rows_[other].runtime &&
            judge(answers(other), answers(witness), rules_for(other), truth_.operands).status ==
                Status::ok) {
          return doubt_reference(witness, other);
        }
      }
    }
  }

  void doubt_reference(size_t witness, size_t other) {
    const std::string finding =
        text("{} and {} agree with each other and not with {}", rows_[other].name,
             rows_[witness].name, result_.method.reference);
    if (reference_.defines_model() || !find_runtime(rows_[witness].runtime).can_be_found() ||
        !find_runtime(rows_[other].runtime).can_be_found()) {
      result_.warnings.push_back(text(
          "{}, so suspect {}.", finding,
          subject_.files.original && reference_.is_original() ? "the export" : "the reference"));
      return;
    }
    result_.warnings.push_back(
        text("{}, so {} is the reference instead.", finding, rows_[witness].name));
    reference_.use_row(witness);
    hear_chunk();
  }

  void warn_of_weak_outputs() {
    for (const ValueInfo& output : subject_.workload.outputs) {
      const auto found = wanted_values_.find(output.name);
      if (found == wanted_values_.end()) {
        if (!wanted_values_.empty()) {
          result_.workload.outputs_left_out.push_back(output.name);
          result_.warnings.push_back(text("Output \"{}\" was not checked: it is missing from {}.",
                                          output.name, result_.method.reference));
        }
      } else if (found->second.count() > 1 && found->second.nonzero_count() == 0) {
        result_.warnings.push_back(
            text("Output \"{}\" is all zeros, so agreeing on it proves little; "
                 "give inputs that exercise it with --input.",
                 output.name));
      }
    }
  }

  void warn_of_weak_passes() {
    const bool idle = std::ranges::all_of(rows_, [](const Contestant& row) {
      return !row.agreement || row.agreement->scores.empty();
    });
    const bool compared = std::ranges::any_of(
        rows_, [](const Contestant& row) { return row.agreement && row.parity_error; });
    if (options_.min_agreement &&
        (processing_.task == Task::none || std::ranges::none_of(rows_, has_low_precision))) {
      result_.warnings.emplace_back(
          "--min-agreement had no effect: it needs --input, a task, and a row below fp32.");
    }
    if (idle && compared) {
      result_.warnings.emplace_back(
          "No input gave a box or a mask to compare, so only the values were; give inputs that "
          "show something, or lower --confidence.");
    }
    for (const Contestant& row : rows_) {
      if (row.agreement && row.agreement->threshold) {
        if (row.agreement->inputs < telling_inputs) {
          result_.warnings.push_back(
              text("{} was judged by its predictions on only {}; check {} or more.", row.name,
                   counted(row.agreement->inputs, "input"), telling_inputs));
        }
      } else if (row.status == Status::ok && row.parity_error > notable_error &&
                 !options_.tolerance) {
        result_.warnings.push_back(
            text("{} differs from the reference by up to {:.0f}%, which the limit for {} allows; "
                 "test its accuracy on your own data, with --input and --task.",
                 row.name, 100 * row.parity_error.value_or(0), row.precision));
      }
    }
  }

  const Subject& subject_;
  const Processing& processing_;
  const ParityOptions& options_;
  Result& result_;
  std::vector<Contestant>& rows_;
  Collector& collector_;
  Reference reference_;

  ParityRules rules_;
  Truth truth_;
  std::vector<std::optional<Scorecard>> cards_;
  // Of each output of the reference.
  std::map<std::string, MeanSquare> wanted_values_;
};

}  // namespace

void check_parity(const Subject& subject, const std::vector<Seat>& seats, Collector& collector,
                  const ParityOptions& options, Result& result) {
  Referee(subject, seats, collector, options, result).run();
}

}  // namespace runoff
