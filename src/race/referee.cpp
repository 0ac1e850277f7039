#include "race/referee.h"

#include <algorithm>
#include <utility>

#include "race/parity_error.h"
#include "runtimes/discovery.h"

namespace runoff {
namespace {

// The limits of low precisions let larger errors pass, but not without a word.
constexpr double notable_error = 0.05;

// Runs the workload's own model in the runtime's usual way, so it can stand for the runtime.
bool is_plain(const RuntimeSpec& spec) {
  return spec.model.empty() && spec.precision.empty() && spec.options.empty() &&
         spec.device == "cpu";
}

class Referee {
 public:
  Referee(const Subject& subject, Field& field, std::vector<Seat>& seats,
          const RefereeOptions& options, Result& result, Progress& progress)
      : subject_(subject),
        field_(field),
        seats_(seats),
        options_(options),
        result_(result),
        rows_(result.contestants),
        collector_(subject, field, seats, rows_, options.timing, progress) {
    rules_.choices = trace_choices(subject.model.graph);
  }

  void run() {
    choose_reference();
    for (size_t row = 0; row < rows_.size(); ++row) {
      collector_.from_row(row);
    }
    blame_input();
    judge_rows();
    if (look_for_ties()) {
      judge_rows();
    }
    question_reference();
    warn_of_weak_evidence();
    result_.method.parity_samples = static_cast<int64_t>(collector_.samples());
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (!rows_[row].may_run()) {
        seats_[row].worker.reset();
      }
    }
  }

 private:
  const Answers& answers(size_t index) { return collector_.from_row(index).answers; }

  bool adopt(const Testimony& testimony, const std::string& runtime, const std::string& name) {
    if (testimony.answers.empty()) {
      return false;
    }
    want_ = testimony.answers;
    reference_runtime_ = runtime;
    result_.method.reference = name;
    if (testimony.repeat.empty()) {
      return true;
    }
    // An output in which the reference differs from itself can prove nothing about anybody.
    const std::vector<std::string>& random = subject_.survey.random_operators;
    const std::string cause =
        random.empty() ? "" : text(" (the model has the random operator {})", random[0]);
    const Judgement repeat =
        judge(testimony.repeat, {want_[0]}, {.limit = options_.tolerance.value_or(rules_.limit)});
    for (const std::string& output : repeat.differing) {
      rules_.unstable[output] = "cannot be judged: the reference differs from itself" + cause;
    }
    return true;
  }

  bool use_row(size_t index) {
    Contestant& row = rows_[index];
    row.is_reference = adopt(collector_.from_row(index, true), row.runtime, row.name);
    return row.is_reference;
  }

  // A reference that is not a contestant. Returns its row, for the reason if it fails.
  Contestant use_outsider(const RuntimeSpec& spec) {
    Contestant row = field_.new_row(spec);
    adopt(collector_.from_outsider(spec, row), spec.runtime,
          spec.name + (spec.runtime == "onnxruntime" ? " (unoptimised)" : ""));
    return row;
  }

  std::optional<size_t> plain_row(const std::string& runtime) const {
    for (size_t index = 0; index < seats_.size(); ++index) {
      const auto& entry = seats_[index].entry;
      if (entry && entry->spec.runtime == runtime && is_plain(entry->spec)) {
        return index;
      }
    }
    return std::nullopt;
  }

  // The runtime as a row has it, so that `env=` carries over, or else as it is found.
  RuntimeSpec spec_for(const std::string& runtime) const {
    RuntimeSpec spec = parse_runtime_spec(runtime);
    if (const auto row = plain_row(runtime)) {
      spec.env = seats_[*row].entry->spec.env;
    }
    return spec;
  }

  void use_named_reference() {
    const auto named = std::ranges::find(rows_, options_.reference, &Contestant::name);
    std::string reason;
    if (named != rows_.end()) {
      use_row(named - rows_.begin());
      reason = named->reason;
    } else {
      reason = use_outsider(parse_runtime_spec(options_.reference)).reason;
    }
    if (want_.empty()) {
      result_.method.reference_failed = true;
      no_reference_ = text("the reference, {}, could not run: {}", options_.reference, reason);
    }
  }

  void choose_reference() {
    if (!options_.reference.empty()) {
      return use_named_reference();
    }
    if (const Answers& expected = subject_.workload.expected; !expected.empty()) {
      collector_.take_all_samples();
      want_.assign(expected.begin(), expected.begin() + std::ssize(field_.samples()));
      result_.method.reference = "the expected outputs";
      return;
    }
    for (const std::string runtime : {"torch", "onnxruntime", "openvino"}) {
      // ONNX Runtime's rows are optimised, so they are judged too.
      const auto index = runtime == "onnxruntime" ? std::nullopt : plain_row(runtime);
      if (index) {
        use_row(*index);
      }
      const Contestant row = index ? rows_[*index] : use_outsider(spec_for(runtime));
      if (!want_.empty()) {
        return;
      }
      if (row.status == Status::failed) {
        result_.warnings.push_back(
            text("{} could not serve as the reference: {}", runtime, one_line(row.reason, 200)));
      }
    }
    for (size_t index = 0; index < rows_.size(); ++index) {
      if (rows_[index].runtime != "native" && rows_[index].model.empty() && use_row(index)) {
        return;
      }
    }
    no_reference_ = text("no other runtime could judge it; run `{}`, or give --expected outputs",
                         install_command("onnxruntime"));
  }

  // Some runtimes answer a bad index with zeros. Unless one that checks has accepted the input,
  // such an answer may not win.
  void blame_input() const {
    const bool accepted = reference_runtime_ == "onnxruntime" || reference_runtime_ == "torch";
    if (collector_.index_error().empty() || accepted || !subject_.workload.expected.empty()) {
      return;
    }
    throw InputError("an input holds an index that is out of range; {}. {}",
                     subject_.workload.synthetic()
                         ? "it was generated, so give real inputs with --input"
                         : "correct the input",
                     collector_.index_error());
  }

  Judgement judge_row(size_t index, const Answers& want) {
    rules_.limit = rows_[index].parity_limit =
        options_.tolerance.value_or(rows_[index].parity_limit);
    return judge(answers(index), want, rules_);
  }

  void judge_rows() {
    differing_.clear();
    for (size_t index = 0; index < rows_.size(); ++index) {
      if (answers(index).empty()) {
        continue;
      }
      Contestant& row = rows_[index];
      Judgement judgement =
          want_.empty() ? Judgement{Status::inconclusive, no_reference_} : judge_row(index, want_);
      if (judgement.status == Status::ok && row.runtime == "native" &&
          reference_runtime_ == "native") {
        judgement = {Status::inconclusive, "native is never its own judge"};
      }
      const std::vector<std::string>& random = subject_.survey.random_operators;
      if (judgement.status == Status::mismatch && !random.empty() && rules_.unstable.empty()) {
        judgement = {Status::inconclusive, text("the model has the random operator {}, and {}",
                                                random[0], judgement.reason)};
      }
      row.status = judgement.status;
      row.reason = judgement.reason;
      row.parity_error = row.is_reference ? std::nullopt : judgement.error;
      differing_.merge(judgement.differing);
    }
  }

  // Where indices differ, fetches the values that they were chosen from. True if it got any.
  bool look_for_ties() {
    std::set<std::string> operands;
    for (const auto& [output, choice] : rules_.choices) {
      if (differing_.contains(output) && choice.selection) {
        operands.insert(choice.selection->operand);
      }
    }
    if (operands.empty()) {
      return false;
    }
    std::vector<std::string> computed;
    std::ranges::copy_if(operands, std::back_inserter(computed), [&](const std::string& name) {
      return find_tensor(subject_.workload.samples[0], name) == nullptr &&
             find_tensor(want_[0], name) == nullptr;
    });
    rules_.operands =
        computed.empty() ? Answers(collector_.samples()) : fetch_inner_tensors(computed);
    for (size_t sample = 0; sample < rules_.operands.size(); ++sample) {
      for (const TensorSet* known :
           {&subject_.workload.samples[sample], &std::as_const(want_)[sample]}) {
        rules_.operands[sample].insert(rules_.operands[sample].end(), known->begin(), known->end());
      }
    }
    return !rules_.operands.empty();
  }

  Answers fetch_inner_tensors(const std::vector<std::string>& names) {
    const Answers tensors = collector_.inner_tensors(spec_for("onnxruntime"), names);
    return tensors.empty() ? collector_.inner_tensors(spec_for("openvino"), names) : tensors;
  }

  // Two runtimes that agree with each other, when none agrees with the reference, cast doubt on it.
  void question_reference() {
    std::vector<size_t> dissenters;
    for (size_t index = 0; index < rows_.size(); ++index) {
      const Contestant& row = rows_[index];
      if (answers(index).empty() || row.runtime == reference_runtime_ || !row.model.empty()) {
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
            judge_row(other, answers(witness)).status == Status::ok) {
          return doubt_reference(witness, other);
        }
      }
    }
  }

  void doubt_reference(size_t witness, size_t other) {
    const std::string finding =
        text("{} and {} agree with each other and not with {}", rows_[other].name,
             rows_[witness].name, result_.method.reference);
    // What the user named, expects or wrote in PyTorch defines the model. A runtime only stands in.
    const bool defines_model =
        !options_.reference.empty() || reference_runtime_.empty() || reference_runtime_ == "torch";
    if (defines_model || rows_[witness].runtime == "command" || rows_[other].runtime == "command") {
      result_.warnings.push_back(
          text("{}, so suspect {}.", finding,
               reference_runtime_ == "torch" ? "the export" : "the reference"));
      return;
    }
    result_.warnings.push_back(
        text("{}, so {} is the reference instead.", finding, rows_[witness].name));
    for (Contestant& row : rows_) {
      row.is_reference = false;
    }
    use_row(witness);
    judge_rows();
  }

  void warn_of_weak_evidence() {
    for (const ValueInfo& output : subject_.workload.outputs) {
      MeanSquare values;
      for (const TensorSet& outputs : want_) {
        if (const Tensor* tensor = find_tensor(outputs, output.name)) {
          values.add(*tensor);
        }
      }
      if (!want_.empty() && find_tensor(want_[0], output.name) == nullptr) {
        result_.workload.outputs_left_out.push_back(output.name);
        result_.warnings.push_back(text("Output \"{}\" was not checked: it is missing from {}.",
                                        output.name, result_.method.reference));
      } else if (values.count() > 1 && values.nonzero_count() == 0) {
        result_.warnings.push_back(
            text("Output \"{}\" is all zeros, so agreeing on it proves little; "
                 "give inputs that exercise it with --input.",
                 output.name));
      }
    }
    for (const Contestant& row : rows_) {
      if (row.status == Status::ok && row.parity_error > notable_error && !options_.tolerance) {
        result_.warnings.push_back(
            text("{} differs from the reference by up to {:.0f}%, which the limit for {} allows; "
                 "test its accuracy on your own data.",
                 row.name, 100 * row.parity_error.value_or(0), row.precision));
      }
    }
  }

  const Subject& subject_;
  Field& field_;
  std::vector<Seat>& seats_;
  const RefereeOptions& options_;
  Result& result_;
  std::vector<Contestant>& rows_;
  Collector collector_;

  Answers want_;
  std::string reference_runtime_;
  std::string no_reference_;
  ParityRules rules_;
  std::set<std::string> differing_;
};

}  // namespace

void check_parity(const Subject& subject, Field& field, std::vector<Seat>& seats,
                  const RefereeOptions& options, Result& result, Progress& progress) {
  Referee(subject, field, seats, options, result, progress).run();
}

}  // namespace runoff
