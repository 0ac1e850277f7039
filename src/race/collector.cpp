#include "race/collector.h"

#include <algorithm>

#include "formats/onnx_edit.h"

namespace runoff {
namespace {

// Before a race, parity gets about this much of each contestant's time.
constexpr double parity_time_s = 2;
// Calls that are slower get an estimate of the whole, and are not repeated without cause.
constexpr double slow_call_s = 2;
constexpr size_t most_answer_bytes = size_t{256} << 20U;

}  // namespace

Collector::Collector(const Subject& subject, Field& field, std::vector<Seat>& seats,
                     std::vector<Contestant>& rows, bool timing, Progress& progress)
    : subject_(subject),
      field_(field),
      seats_(seats),
      rows_(rows),
      timing_(timing),
      progress_(progress) {}

void Collector::settle_samples(double call_s, const TensorSet& outputs) {
  size_t bytes = 1;
  for (const NamedTensor& output : outputs) {
    bytes += output.tensor.bytes().size();
  }
  size_t affordable = std::max<size_t>(most_answer_bytes / bytes, 1);
  if (timing_) {
    const size_t least = call_s < slow_call_s ? 2 : 1;
    affordable = std::min(affordable, std::max(least, convert<size_t>(parity_time_s / call_s)));
  } else if (affordable < field_.samples().size() && !subject_.workload.synthetic()) {
    progress_.note(text("checking the first {} of {} samples, whose outputs fill the limit of {}",
                        affordable, field_.samples().size(), format_bytes(most_answer_bytes)));
  }
  samples_ = std::min(field_.samples().size(), affordable);
  call_s_ = call_s;
  if (call_s >= slow_call_s) {
    // A first call, the inputs of parity, and the fewest rounds that give an interval.
    const double calls = static_cast<double>(samples_) + (timing_ ? 4 : 0);
    const auto running = static_cast<double>(std::ranges::count_if(rows_, &Contestant::may_run));
    progress_.note(text("one call takes {}, so expect this to take at least {}",
                        format_duration_ms(call_s * 1e3),
                        format_duration_ms(calls * running * call_s * 1e3)));
  }
}

Testimony Collector::ask(LiveWorker& worker, const std::string& name, bool as_reference) {
  Testimony testimony;
  Answers& answers = testimony.answers;
  do {
    const auto calls_left =
        static_cast<double>(samples_ * (rows_.size() - by_row_.size() + 1) - answers.size());
    progress_.step("checking " + name,
                   call_s_ == 0 ? std::nullopt : std::optional(calls_left * call_s_));
    const double start_s = os::now_s();
    answers.push_back(worker.infer(field_.samples()[answers.size()]));
    if (samples_ == 0) {
      settle_samples(os::now_s() - start_s, answers[0]);
    }
  } while (answers.size() < samples_);
  if (as_reference && (call_s_ < slow_call_s || !subject_.survey.random_operators.empty())) {
    testimony.repeat = {worker.infer(field_.samples()[0])};
  }
  return testimony;
}

void Collector::note_failure(Contestant& row, const Error& error) {
  mark_failure(row, error);
  if (row.runtime != "command" && row.model.empty() && speaks_of_an_index(row.reason) &&
      index_error_.empty()) {
    index_error_ = text("{} refuses the input: {}", row.name, row.reason);
  }
}

const Testimony& Collector::from_row(size_t index, bool as_reference) {
  Contestant& row = rows_[index];
  Seat& seat = seats_[index];
  const auto [place, first_time] = by_row_.try_emplace(index);
  if (!first_time || !seat.entry) {
    return place->second;
  }
  try {
    progress_.step("starting " + row.name, std::nullopt);
    seat.worker =
        timing_ ? field_.start_for_timing(*seat.entry, row) : field_.start(*seat.entry, row);
    place->second = ask(*seat.worker, row.name, as_reference);
  } catch (const Error& error) {
    note_failure(row, error);
  }
  if (!timing_ || !row.may_run()) {
    seat.worker.reset();
  }
  return place->second;
}

Testimony Collector::from_outsider(const RuntimeSpec& spec, Contestant& row) {
  try {
    Entry entry = field_.enter(spec, row);
    entry.load.optimize = false;
    progress_.step("starting the reference, " + row.name, std::nullopt);
    return ask(*field_.start(entry, row), "the reference, " + row.name, true);
  } catch (const Error& error) {
    note_failure(row, error);
    return {};
  }
}

Answers Collector::inner_tensors(const RuntimeSpec& spec, const std::vector<std::string>& names) {
  // A copy in another folder would lose its external weights.
  if (!subject_.model.data_files.empty()) {
    return {};
  }
  try {
    Contestant row = field_.new_row(spec);
    Entry entry = field_.enter(spec, row);
    entry.load.model = field_.scratch() / "exposed.onnx";
    entry.load.outputs = names;
    entry.load.optimize = false;
    copy_with_outputs(subject_.files.onnx, names, entry.load.model);
    return ask(*field_.start(entry, row), "for ties", false).answers;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace runoff
