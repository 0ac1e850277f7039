#include "race/race.h"

#include <algorithm>

#include "os/cpu.h"
#include "os/environment.h"
#include "race/cautions.h"
#include "race/comparison.h"
#include "race/referee.h"
#include "race/schedule.h"
#include "race/verdict.h"

namespace runoff {
namespace {

// Every worker holds all the timed inputs, and they count towards its memory.
constexpr size_t most_timed_samples = 32;

class RealTrack : public Track {
 public:
  RealTrack(Field& field, std::vector<Seat>& seats, std::vector<Contestant>& rows)
      : field_(field), seats_(seats), rows_(rows) {}

  double now_s() override { return os::now_s(); }

  std::unique_ptr<Runner> start(size_t row) override {
    Seat& seat = seats_[row];
    return seat.worker ? std::move(seat.worker) : field_.start_for_timing(*seat.entry, rows_[row]);
  }

 private:
  Field& field_;
  std::vector<Seat>& seats_;
  std::vector<Contestant>& rows_;
};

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

Schedule schedule_for(const RaceOptions& options, const Result& result, double start_s) {
  return {.start_s = start_s,
          .budget_s = result.method.budget_s,
          // The default budget stretches until a slow model has an interval. A stated one does not.
          .least_rounds = options.budget_s ? 1 : 3,
          .runs = options.runs,
          .warmup = options.warmup,
          .group = result.workload.distinct_shapes > 1 ? result.workload.samples : 1,
          .tie_margin = options.tie_margin,
          .seed = options.subject.seed};
}

Result new_result(const RaceOptions& options) {
  Result result{.created = os::utc_timestamp(),
                .timed = options.timing,
                .label = options.label,
                .machine = os::describe_machine(),
                .cpu_features = os::cpu_features()};
  result.method = {.threads = options.threads.value_or(result.machine.default_threads()),
                   .seed = options.subject.seed,
                   .tie_margin = options.tie_margin,
                   .budget_s = options.budget_s.value_or(default_budget_s),
                   .runs = options.runs,
                   .warmup = options.warmup};
  return result;
}

void keep_first_samples(Workload& workload, Progress& progress) {
  if (workload.samples.size() > most_timed_samples) {
    progress.note(text("racing on the first {} of {} samples; `runoff check` takes them all",
                       most_timed_samples, workload.samples.size()));
    workload.samples.resize(most_timed_samples);
  }
}

}  // namespace

Result run_race(const RaceOptions& options, Progress& progress) {
  const bool named = !options.runtimes.empty();
  const std::vector<RuntimeSpec> specs =
      named ? parse_runtime_specs(options.runtimes) : default_specs();
  check_reference_name(options.reference, specs);
  Subject subject = prepare_subject(options.subject, torch_environment(specs), progress);
  if (options.timing) {
    keep_first_samples(subject.workload, progress);
  }
  Result result = new_result(options);
  progress.step("reading the model", std::nullopt);
  result.workload = record_workload(subject, options.subject);
  result.warnings = workload_warnings(subject);
  Field field(subject, {result.method.threads, options.timeout_s, options.allowed_precision},
              progress);
  std::vector<Seat> seats = seat_contestants(specs, named, field, result.contestants);

  const double start_s = os::now_s();
  const os::LoadCounters load_before = os::read_load_counters();
  try {
    check_parity(subject, field, seats, {options.reference, options.tolerance, options.timing},
                 result, progress);
    if (options.timing) {
      RealTrack track(field, seats, result.contestants);
      run_heats(result.contestants, track, schedule_for(options, result, start_s), progress);
    }
  } catch (const Interrupted&) {
    result.partial = true;
  }
  seats.clear();
  result.method.elapsed_s = os::now_s() - start_s;
  result.disturbance =
      disturbance_between(load_before, os::read_load_counters(), result.method.elapsed_s);

  std::ranges::for_each(result.contestants, summarise_heats);
  result.comparisons = compare_all(result.contestants, options.tie_margin);
  if (options.timing) {
    std::ranges::copy(timing_cautions(result), std::back_inserter(result.warnings));
  }
  result.verdict = decide(result);
  return result;
}

}  // namespace runoff
