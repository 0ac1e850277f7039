#include "race/race.h"

#include <algorithm>
#include <numeric>

#include "os/cpu.h"
#include "os/environment.h"
#include "race/cautions.h"
#include "race/comparison.h"
#include "race/placing.h"
#include "race/real_track.h"
#include "race/schedule.h"
#include "race/summary.h"
#include "race/verdict.h"

namespace runoff {
namespace {

// Every worker holds all the timed inputs, and they count towards its memory.
constexpr StockSize timed_samples{.least = 4, .most = 32};
// Before a race, parity gets this much of each contestant's time; with a task, a share of the
// budget if that is more.
constexpr double parity_time_s = 2;
constexpr double task_parity_share = 1.0 / 3;
// A round takes every timed sample if their shapes differ. The budget should hold this many.
constexpr double least_mixed_rounds = 8;

std::vector<Seat> seat_contestants(const std::vector<RuntimeSpec>& specs, bool named, Field& field,
                                   std::vector<Contestant>& rows) {
  std::vector<Seat> seats(specs.size());
  for (size_t index = 0; index < specs.size(); ++index) {
    Contestant& row = rows.emplace_back(field.new_row(specs[index]));
    row.named = named;
    try {
      seats[index].entry = field.enter(specs[index], row);
    } catch (const UnavailableError& error) {
      mark_failure(row, error);
    }
  }
  return seats;
}

void check_reference_name(const std::string& reference, const std::vector<RuntimeSpec>& specs) {
  if (reference.empty() || std::ranges::count(specs, reference, &RuntimeSpec::name) != 0) {
    return;
  }
  try {
    parse_runtime_spec(reference);
  } catch (const InputError&) {
    throw InputError(
        "--reference takes a contestant's name, such as {}, or a runtime as for -r; not \"{}\"",
        specs[0].name, reference);
  }
}

Result new_result(const RaceOptions& options, const Workload& workload) {
  Result result{.created = os::utc_timestamp(),
                .timed = options.timing,
                .label = options.label,
                .machine = os::describe_machine(),
                .cpu_features = os::cpu_features()};
  const Boundary usual = workload.has_processing() ? Boundary::end_to_end : Boundary::model;
  result.method = {.boundary = options.boundary.value_or(usual),
                   .threads = options.threads.value_or(result.machine.default_threads()),
                   .seed = options.subject.seed,
                   .tie_margin = options.tie_margin,
                   .budget_s = options.budget_s.value_or(default_budget_s),
                   .runs = options.runs,
                   .warmup = options.warmup};
  return result;
}

class Race {
 public:
  Race(const RaceOptions& options, const Subject& subject, Field& field, std::vector<Seat>& seats,
       Result& result, Progress& progress)
      : options_(options),
        subject_(subject),
        workload_(subject.workload),
        field_(field),
        seats_(seats),
        result_(result),
        progress_(progress) {}

  void run() {
    Coverage coverage{.order = std::vector<size_t>(workload_.size())};
    std::iota(coverage.order.begin(), coverage.order.end(), 0);
    if (options_.timing) {
      choose_timed_samples(coverage);
    }
    const double call_s = check(std::move(coverage));
    if (options_.timing) {
      find_placements(field_, seats_, timed_->placed()[0], result_, progress_);
      time(call_s);
    }
  }

 private:
  bool times_requests() const {
    return workload_.has_processing() || result_.method.boundary == Boundary::end_to_end;
  }

  void choose_timed_samples(Coverage& coverage) {
    // Samples of several shapes may be thinned later.
    if (workload_.shapes.size() > 1 ||
        stock_capacity(workload_, coverage.order, timed_samples) < workload_.size()) {
      coverage.order = spread_order(workload_.size());
    }
    timed_ = field_.stock(coverage.order, timed_samples);
    coverage.timed = timed_.get();
    coverage.time_s = parity_time_s;
    if (workload_.processing.task == Task::none) {
      coverage.order.resize(timed_->size());
    } else {
      const double share_s = task_parity_share * result_.method.budget_s;
      coverage.time_s = std::max(parity_time_s, share_s / static_cast<double>(seats_.size()));
    }
  }

  // Returns the time of one call, roughly.
  double check(Coverage coverage) {
    Collector collector(subject_, field_, seats_, result_.contestants, std::move(coverage),
                        progress_);
    check_parity(subject_, seats_, collector, options_.parity, result_);
    return collector.call_s();
  }

  void thin_mixed_samples(double call_s) {
    const auto rows = std::ranges::count_if(result_.contestants, &Contestant::may_run);
    const double sample_s = static_cast<double>(rows) *
                            (times_requests() ? 2 * call_s + timed_->preparation_s() : call_s);
    if (workload_.shapes.size() > 1 && !options_.runs && sample_s > 0) {
      const double affordable = result_.method.budget_s / least_mixed_rounds / sample_s;
      timed_->keep_first(std::max(timed_samples.least, convert<size_t>(affordable)));
    }
  }

  void time(double call_s) {
    thin_mixed_samples(call_s);
    for (const size_t index : timed_->indices()) {
      result_.workload.timed_samples.push_back(
          {workload_.corpus->name(index), workload_.shapes[workload_.shape_of_sample[index]]});
    }
    const Schedule schedule{
        .start_s = start_s_,
        .budget_s = result_.method.budget_s,
        // The default budget stretches until a slow model has an interval. A stated one does not.
        .least_rounds = options_.budget_s ? 1 : 3,
        .runs = options_.runs,
        .warmup = options_.warmup,
        .group = timed_->distinct_shapes().size() > 1 ? std::ssize(*timed_) : 1,
        .end_to_end = times_requests(),
        .processing_s = workload_.corpus->is_raw() ? timed_->preparation_s() : 0,
        .boundary = result_.method.boundary,
        .tie_margin = options_.tie_margin,
        .seed = options_.subject.seed};
    RealTrack track(field_, *timed_, seats_, result_.contestants);
    run_heats(result_.contestants, track, schedule, progress_);
  }

  const RaceOptions& options_;
  const Subject& subject_;
  const Workload& workload_;
  Field& field_;
  std::vector<Seat>& seats_;
  Result& result_;
  Progress& progress_;
  std::unique_ptr<Stock> timed_;
  double start_s_ = os::now_s();
};

void summarise(Result& result) {
  std::vector<Contestant>& rows = result.contestants;
  for (Contestant& row : rows) {
    summarise_heats(row);
    summarise_shapes(row, result.workload.timed_samples);
  }
  const MethodRecord& method = result.method;
  result.comparisons = compare_all(rows, method.tie_margin, method.boundary);
  if (std::ranges::any_of(rows, [](const Contestant& row) { return !!row.end_to_end_ms; })) {
    result.other_comparisons = compare_all(rows, method.tie_margin, other_than(method.boundary));
  }
}

}  // namespace

Result run_race(const RaceOptions& options, Progress& progress) {
  const bool named = !options.runtimes.empty();
  const std::vector<RuntimeSpec> specs =
      named ? parse_runtime_specs(options.runtimes) : default_specs();
  check_reference_name(options.parity.reference, specs);
  const Subject subject = prepare_subject(options.subject, torch_environment(specs), progress);
  Result result = new_result(options, subject.workload);
  progress.step("reading the model", std::nullopt);
  result.workload = record_workload(subject, options.subject);
  result.warnings = workload_warnings(subject);
  Field field(subject, {result.method.threads, options.timeout_s, options.allowed_precision},
              progress);
  std::vector<Seat> seats = seat_contestants(specs, named, field, result.contestants);

  const double start_s = os::now_s();
  const os::LoadCounters load_before = os::read_load_counters();
  try {
    Race(options, subject, field, seats, result, progress).run();
  } catch (const Interrupted&) {
    result.partial = true;
  }
  seats.clear();
  result.method.elapsed_s = os::now_s() - start_s;
  result.disturbance =
      disturbance_between(load_before, os::read_load_counters(), result.method.elapsed_s);

  summarise(result);
  if (options.timing) {
    std::ranges::copy(timing_cautions(result), std::back_inserter(result.warnings));
  }
  result.verdict = decide(result);
  if (options.afterwards) {
    options.afterwards({specs, field, result});
  }
  return result;
}

}  // namespace runoff
