#include "race/collector.h"

#include <algorithm>

#include "formats/onnx_edit.h"
#include "race/turns.h"

namespace runoff {
namespace {

// Of one runtime's outputs.
constexpr size_t most_chunk_bytes = size_t{64} << 20U;
constexpr size_t most_chunk_samples = 4096;

}  // namespace

void free_shared_devices(std::vector<Seat>& seats, const std::vector<Contestant>& rows) {
  for (size_t index = 0; index < rows.size(); ++index) {
    if (rows[index].takes_turns) {
      seats[index].worker.reset();
    }
  }
}

Collector::Collector(const Subject& subject, Field& field, std::vector<Seat>& seats,
                     std::vector<Contestant>& rows, Coverage coverage, Progress& progress)
    : subject_(subject),
      field_(field),
      seats_(seats),
      rows_(rows),
      coverage_(std::move(coverage)),
      progress_(progress),
      stock_(coverage_.timed) {
  if (stock_ == nullptr) {
    take_stock(most_chunk_samples);
  }
}

void Collector::take_stock(size_t most) {
  own_stock_.reset();
  own_stock_ = field_.stock(std::span(coverage_.order).subspan(done_), {.most = most});
  stock_ = own_stock_.get();
}

// Other samples would count towards its memory, and other shapes would spoil its first calls.
bool Collector::serves_in_first_heat() const {
  return stock_ == coverage_.timed && subject_.workload.shapes.size() == 1;
}

double Collector::mean_size_over_first() const {
  const auto bytes = [&](size_t index) {
    return static_cast<double>(std::max<size_t>(subject_.workload.sample_bytes(index), 1));
  };
  double total = 0;
  for (const size_t index : stock_->indices()) {
    total += bytes(index);
  }
  return total / static_cast<double>(stock_->size()) / bytes(stock_->indices()[0]);
}

void Collector::settle_samples(double call_s, const TensorSet& outputs) {
  size_t bytes = 1;
  for (const NamedTensor& output : outputs) {
    bytes += output.tensor.bytes().size();
  }
  const auto running = static_cast<double>(std::ranges::count_if(rows_, &Contestant::may_run));
  const bool timing = coverage_.timed != nullptr;
  wanted_ = coverage_.order.size();
  if (timing) {
    const double sample_s = call_s + stock_->preparation_s() / std::max(running, 1.0);
    const size_t least = call_s < slow_call_s ? 2 : 1;
    wanted_ = std::min(wanted_, std::max(least, convert<size_t>(coverage_.time_s / sample_s)));
  }
  most_in_chunk_ = std::clamp<size_t>(most_chunk_bytes / bytes, 1, most_chunk_samples);
  count_ = std::min({wanted_, most_in_chunk_, stock_->size()});
  call_s_ = call_s;
  if (call_s >= slow_call_s) {
    // A first call, the inputs of parity, and the fewest rounds that give an interval.
    const double calls = static_cast<double>(wanted_) + (timing ? 4 : 0);
    progress_.note(text("one call takes {}, so expect this to take at least {}",
                        format_duration_ms(call_s * 1e3),
                        format_duration_ms(calls * running * call_s * 1e3)));
  }
}

Testimony Collector::ask(LiveWorker& worker, const std::string& name, bool as_reference) {
  Testimony testimony;
  Answers& answers = testimony.answers;
  do {
    if (done_ == 0) {
      const auto calls_left = static_cast<double>(wanted_ * (rows_.size() + 1) -
                                                  count_ * by_row_.size() - answers.size());
      progress_.step("checking " + name,
                     call_s_ == 0 ? std::nullopt : std::optional(calls_left * call_s_));
    } else {
      progress_.tick();
    }
    const double start_s = os::now_s();
    answers.push_back(worker.infer(stock_->placed()[answers.size()]));
    const double call_s = os::now_s() - start_s;
    answering_s_ += call_s;
    if (call_s_ == 0) {
      settle_samples(call_s * mean_size_over_first(), answers[0]);
    }
  } while (answers.size() < count_);
  if (as_reference && done_ == 0 &&
      (call_s_ < slow_call_s || !subject_.survey.random_operators.empty())) {
    testimony.repeat = {worker.infer(stock_->placed()[0])};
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

Testimony Collector::ask_row(size_t index, bool as_reference) {
  Contestant& row = rows_[index];
  Seat& seat = seats_[index];
  if (!seat.worker) {
    progress_.step("starting " + row.name, std::nullopt);
    seat.worker = field_.start(*seat.entry, row);
    if (serves_in_first_heat()) {
      seat.worker->make_first_calls(*stock_);
    }
  }
  return ask(*seat.worker, row.name, as_reference);
}

Testimony Collector::ask_in_turn(size_t index, bool as_reference) {
  try {
    return ask_row(index, as_reference);
  } catch (const Error& error) {
    if (!start_taking_turns(rows_, index, error)) {
      throw;
    }
  }
  free_shared_devices(seats_, rows_);
  return ask_row(index, as_reference);
}

const Testimony& Collector::from_row(size_t index, bool as_reference) {
  Contestant& row = rows_[index];
  Seat& seat = seats_[index];
  const auto [place, first_time] = by_row_.try_emplace(index);
  const bool gone = row.status == Status::failed || row.status == Status::unavailable;
  if (!first_time || gone) {
    return place->second;
  }
  try {
    place->second = ask_in_turn(index, as_reference);
  } catch (const Error& error) {
    note_failure(row, error);
    seat.worker.reset();
  }
  if (row.takes_turns || (is_last_chunk() && !serves_in_first_heat())) {
    seat.worker.reset();
  }
  return place->second;
}

void Collector::appoint_outsider(const RuntimeSpec& spec) {
  outsider_ = {};
  outsider_row_ = field_.new_row(spec);
  try {
    outsider_.entry = field_.enter(spec, outsider_row_);
    outsider_.entry->load.optimize = false;
  } catch (const Error& error) {
    note_failure(outsider_row_, error);
  }
}

Testimony Collector::from_outsider() {
  const std::string name = "the reference, " + outsider_row_.name;
  Testimony testimony;
  try {
    if (outsider_.entry && !outsider_.worker) {
      progress_.step("starting " + name, std::nullopt);
      outsider_.worker = field_.start(*outsider_.entry, outsider_row_);
    }
    testimony = outsider_.worker ? ask(*outsider_.worker, name, true) : Testimony();
  } catch (const Error& error) {
    note_failure(outsider_row_, error);
  }
  if (is_last_chunk() || testimony.answers.empty()) {
    outsider_.worker.reset();
  }
  return testimony;
}

Answers Collector::inner_tensors(const RuntimeSpec& spec, const std::vector<std::string>& names) {
  // A copy in another folder would lose its external weights.
  if (!subject_.model.data_files.empty() || subject_.files.onnx.empty()) {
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

bool Collector::advance() {
  // The first runtime to answer may have been much the fastest.
  if (coverage_.timed != nullptr) {
    const double sample_s = answering_s_ / static_cast<double>(done_ + count_);
    const double allowed_s = coverage_.time_s * static_cast<double>(rows_.size() + 1);
    wanted_ = std::min(wanted_, convert<size_t>(allowed_s / sample_s));
  }
  if (is_last_chunk()) {
    return false;
  }
  const auto release = [&](Seat& seat) {
    if (seat.worker && !seat.worker->release(*stock_)) {
      seat.worker.reset();
    }
  };
  std::ranges::for_each(seats_, release);
  release(outsider_);
  by_row_.clear();
  done_ += count_;
  const double sample_s = (os::now_s() - started_s_) / static_cast<double>(done_);
  progress_.step(text("checked {} of {} samples", done_, wanted_),
                 sample_s * static_cast<double>(wanted_ - done_));
  take_stock(std::min(most_in_chunk_, wanted_ - done_));
  count_ = stock_->size();
  return true;
}

void Collector::finish() {
  for (size_t row = 0; row < rows_.size(); ++row) {
    if (!rows_[row].may_run() || !serves_in_first_heat()) {
      seats_[row].worker.reset();
    }
  }
}

}  // namespace runoff
