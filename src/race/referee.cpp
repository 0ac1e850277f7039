#include "race/referee.h"

#include <algorithm>
#include <utility>

#include "formats/onnx_edit.h"
#include "runtimes/discovery.h"

namespace runoff {
namespace {

// Before a race, parity gets about this much of each contestant's time.
constexpr double parity_time_s = 2;
// Calls that are slower get an estimate of the whole, and are not repeated without cause.
constexpr double slow_call_s = 2;
constexpr size_t most_answer_bytes = size_t{256} << 20U;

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
        progress_(progress),
        answers_(seats.size()) {
    rules_.choices = trace_choices(subject.model.graph);
  }

  void run() {
    choose_reference();
    for (size_t row = 0; row < rows_.size(); ++row) {
      collect(row);
    }
    blame_input();
    judge_rows();
    if (look_for_ties()) {
      judge_rows();
    }
    question_reference();
    result_.method.parity_samples = static_cast<int64_t>(samples_);
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (!rows_[row].may_run()) {
        seats_[row].worker.reset();
      }
    }
  }

 private:
  // The first worker to answer shows how many inputs are affordable.
  void settle_samples(double call_s, const TensorSet& outputs) {
    size_t bytes = 1;
    for (const NamedTensor& output : outputs) {
      bytes += output.tensor.bytes().size();
    }
    size_t affordable = std::max<size_t>(most_answer_bytes / bytes, 1);
    if (options_.timing) {
      const size_t least = call_s < slow_call_s ? 2 : 1;
      affordable = std::min(affordable, std::max(least, convert<size_t>(parity_time_s / call_s)));
    }
    samples_ = std::min(field_.samples().size(), affordable);
    call_s_ = call_s;
    if (call_s >= slow_call_s) {
      // A first call, the inputs of parity, and the fewest rounds that give an interval.
      const double calls = static_cast<double>(samples_) + (options_.timing ? 4 : 0);
      const auto running = static_cast<double>(std::ranges::count_if(rows_, &Contestant::may_run));
      progress_.note(text("one call takes {}, so expect this to take at least {}",
                          format_duration_ms(call_s * 1e3),
                          format_duration_ms(calls * running * call_s * 1e3)));
    }
  }

  Answers ask(LiveWorker& worker, const std::string& name) {
    Answers answers;
    do {
      const auto calls_left =
          static_cast<double>(samples_ * (rows_.size() - asked_.size() + 1) - answers.size());
      progress_.step("checking " + name,
                     call_s_ == 0 ? std::nullopt : std::optional(calls_left * call_s_));
      const double start_s = os::now_s();
      answers.push_back(worker.infer(field_.samples()[answers.size()]));
      if (samples_ == 0) {
        settle_samples(os::now_s() - start_s, answers[0]);
      }
    } while (answers.size() < samples_);
    return answers;
  }

  void note_failure(Contestant& row, const Error& error) {
    mark_failure(row, error);
    if (row.runtime != "command" && row.model.empty() && speaks_of_an_index(row.reason) &&
        index_error_.empty()) {
      index_error_ = text("{} refuses the input: {}", row.name, row.reason);
    }
  }

  void collect(size_t index, bool as_reference = false) {
    Contestant& row = rows_[index];
    Seat& seat = seats_[index];
    if (!seat.entry || !asked_.insert(index).second) {
      return;
    }
    try {
      progress_.step("starting " + row.name, std::nullopt);
      seat.worker = options_.timing ? field_.start_for_timing(*seat.entry, row)
                                    : field_.start(*seat.entry, row);
      answers_[index] = ask(*seat.worker, row.name);
      if (as_reference) {
        find_unstable(*seat.worker, answers_[index]);
      }
    } catch (const Error& error) {
      note_failure(row, error);
      answers_[index].clear();
    }
    if (!options_.timing || !row.may_run()) {
      seat.worker.reset();
    }
  }

  // An output in which the reference differs from itself can prove nothing about anybody.
  void find_unstable(LiveWorker& worker, const Answers& answers) {
    const std::vector<std::string>& random = subject_.survey.random_operators;
    if (call_s_ >= slow_call_s && random.empty()) {
      return;
    }
    const std::string cause =
        random.empty() ? "" : text(" (the model has the random operator {})", random[0]);
    const Judgement repeat = judge({worker.infer(field_.samples()[0])}, {answers[0]},
                                   {.limit = options_.tolerance.value_or(rules_.limit)});
    for (const std::string& name : repeat.differing) {
      rules_.unstable[name] = "cannot be judged: the reference differs from itself" + cause;
    }
  }

  bool use_row(size_t index) {
    collect(index, true);
    if (answers_[index].empty()) {
      return false;
    }
    rows_[index].is_reference = true;
    want_ = answers_[index];
    reference_runtime_ = rows_[index].runtime;
    result_.method.reference = rows_[index].name;
    return true;
  }

  // A reference that is not a contestant. Returns its row, for the reason if it fails.
  Contestant use_outsider(const RuntimeSpec& spec) {
    Contestant row = field_.new_row(spec);
    try {
      Entry entry = field_.enter(spec, row);
      entry.load.optimize = false;
      progress_.step("starting the reference, " + row.name, std::nullopt);
      const std::unique_ptr<LiveWorker> worker = field_.start(entry, row);
      Answers answers = ask(*worker, "the reference, " + row.name);
      find_unstable(*worker, answers);
      want_ = std::move(answers);
      reference_runtime_ = spec.runtime;
      result_.method.reference =
          spec.name + (spec.runtime == "onnxruntime" ? " (unoptimised)" : "");
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      note_failure(row, error);
    }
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
      no_reference_ = text("the reference, {}, could not run: {}", options_.reference, reason);
    }
  }

  void choose_reference() {
    if (!options_.reference.empty()) {
      return use_named_reference();
    }
    if (const Answers& expected = subject_.workload.expected; !expected.empty()) {
      samples_ = field_.samples().size();
      want_.assign(expected.begin(), expected.begin() + static_cast<ptrdiff_t>(samples_));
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
    if (index_error_.empty() || accepted || !subject_.workload.expected.empty()) {
      return;
    }
    throw InputError("an input holds an index that is out of range; {}. {}",
                     subject_.workload.synthetic()
                         ? "it was generated, so give real inputs with --input"
                         : "correct the input",
                     index_error_);
  }

  Judgement judge_row(size_t index, const Answers& want) {
    rules_.limit = rows_[index].parity_limit =
        options_.tolerance.value_or(rows_[index].parity_limit);
    return judge(answers_[index], want, rules_);
  }

  void judge_rows() {
    differing_.clear();
    for (size_t index = 0; index < rows_.size(); ++index) {
      if (answers_[index].empty()) {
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
    rules_.operands = computed.empty() ? Answers(samples_) : fetch_inner_tensors(computed);
    for (size_t sample = 0; sample < rules_.operands.size(); ++sample) {
      for (const TensorSet* known :
           {&subject_.workload.samples[sample], &std::as_const(want_)[sample]}) {
        rules_.operands[sample].insert(rules_.operands[sample].end(), known->begin(), known->end());
      }
    }
    return !rules_.operands.empty();
  }

  Answers fetch_inner_tensors(const std::vector<std::string>& names) {
    // A copy in another folder would lose its external weights.
    if (!subject_.model.data_files.empty()) {
      return {};
    }
    for (const char* runtime : {"onnxruntime", "openvino"}) {
      try {
        const RuntimeSpec spec = spec_for(runtime);
        Contestant row = field_.new_row(spec);
        Entry entry = field_.enter(spec, row);
        entry.load.model = field_.scratch() / "exposed.onnx";
        entry.load.outputs = names;
        entry.load.optimize = false;
        copy_with_outputs(subject_.files.onnx, names, entry.load.model);
        return ask(*field_.start(entry, row), "for ties");
      } catch (const Error&) {
        continue;
      }
    }
    return {};
  }

  // Two runtimes that agree with each other, when none agrees with the reference, cast doubt on it.
  void question_reference() {
    std::vector<size_t> dissenters;
    for (size_t index = 0; index < rows_.size(); ++index) {
      const Contestant& row = rows_[index];
      if (answers_[index].empty() || row.runtime == reference_runtime_ || !row.model.empty()) {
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
            judge_row(other, answers_[witness]).status == Status::ok) {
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

  const Subject& subject_;
  Field& field_;
  std::vector<Seat>& seats_;
  const RefereeOptions& options_;
  Result& result_;
  std::vector<Contestant>& rows_;
  Progress& progress_;

  std::vector<Answers> answers_;  // By row; empty for one that did not run.
  std::set<size_t> asked_;
  size_t samples_ = 0;
  double call_s_ = 0;
  Answers want_;
  std::string reference_runtime_;
  std::string no_reference_;
  std::string index_error_;
  ParityRules rules_;
  std::set<std::string> differing_;
};

}  // namespace

void check_parity(const Subject& subject, Field& field, std::vector<Seat>& seats,
                  const RefereeOptions& options, Result& result, Progress& progress) {
  Referee(subject, field, seats, options, result, progress).run();
}

}  // namespace runoff
