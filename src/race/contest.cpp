#include "race/contest.h"

#include <algorithm>
#include <numeric>

#include "os/cpu.h"
#include "os/environment.h"
#include "race/eligibility.h"
#include "race/placing.h"
#include "race/real_track.h"
#include "race/schedule.h"
#include "runtimes/remote.h"

namespace runoff {
namespace {

// Every worker holds all the timed inputs, and they count towards its memory.
constexpr StockSize timed_stock_size{.least = 4, .most = 32};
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

bool exposes_token(const RuntimeSpec& spec) {
  if (spec.url.empty() || token_from_environment(spec.token_variable).empty()) {
    return false;
  }
  const Endpoint endpoint = parse_endpoint(spec.url);
  return !endpoint.is_encrypted && !endpoint.is_loopback;
}

Result new_result(const RaceOptions& options, const Workload& workload, bool has_service) {
  Result result{.created = os::utc_timestamp(),
                .timed = options.timing,
                .label = options.label,
                .machine = os::describe_machine(),
                .cpu_features = os::cpu_features()};
  const Boundary usual =
      workload.has_processing() || has_service ? Boundary::end_to_end : Boundary::model;
  result.method = {.boundary = options.boundary.value_or(usual),
                   .threads = options.threads.value_or(result.machine.default_threads()),
                   .seed = options.subject.seed,
                   .tie_margin = options.tie_margin,
                   .budget_s = options.budget_s.value_or(default_budget_s),
                   .runs = options.runs,
                   .warmup = options.warmup,
                   .requirements = options.requirements,
                   .prefer = options.prefer.value_or(Preference::latency)};
  return result;
}

}  // namespace

std::vector<RuntimeSpec> contestant_specs(const RaceOptions& options, const ModelFiles& files) {
  std::vector<RuntimeSpec> specs = parse_runtime_specs(options.runtimes);
  if (specs.empty()) {
    specs = default_specs(files);
    std::ranges::copy(accelerator_specs(files), std::back_inserter(specs));
    if (options.all) {
      std::ranges::copy(slow_specs(files), std::back_inserter(specs));
    }
  }
  check_reference_name(options.parity.reference, specs);
  return specs;
}

Path build_environment(const RaceOptions& options) {
  const std::vector<RuntimeSpec> specs = parse_runtime_specs(options.runtimes);
  if (!specs.empty()) {
    if (options.all) {
      throw InputError("--all adds to the usual rows, and -r replaces them; give one of the two");
    }
    check_reference_name(options.parity.reference, specs);
  }
  return build_environment(specs);
}

Contest::Contest(const RaceOptions& options, const std::vector<RuntimeSpec>& specs, Subject subject,
                 Progress& progress)
    : options_(options),
      progress_(progress),
      subject_(std::move(subject)),
      result_(new_result(options, workload_, std::ranges::any_of(specs, &RuntimeSpec::is_service))),
      field_(subject_, {result_.method.threads, options.timeout_s, options.allowed_precision},
             progress) {
  progress.step("reading the model", std::nullopt);
  result_.workload = record_workload(subject_, options.subject);
  result_.warnings = workload_warnings(subject_);
  if (options.runtimes.empty() && !options.all) {
    std::ranges::transform(slow_specs(subject_.files), std::back_inserter(result_.method.left_out),
                           &RuntimeSpec::name);
  }
  seats_ = seat_contestants(specs, !options.runtimes.empty(), field_, result_.contestants);
  for (const Seat& seat : seats_) {
    if (seat.entry && exposes_token(seat.entry->spec)) {
      result_.warnings.push_back(text(
          "The token for {} travels unencrypted; give an https address.", seat.entry->spec.name));
    }
  }
}

void Contest::check() {
  start_s_ = os::now_s();
  Coverage coverage{.order = std::vector<size_t>(workload_.size())};
  std::iota(coverage.order.begin(), coverage.order.end(), 0);
  if (options_.timing) {
    choose_timed_samples(coverage);
  }
  Collector collector(subject_, field_, seats_, result_.contestants, std::move(coverage),
                      progress_);
  check_parity(subject_, seats_, collector, options_.parity, result_);
  call_s_ = collector.call_s();
  for (const Contestant& row : result_.contestants) {
    if (const auto said = row.settings.find("warning"); said != row.settings.end()) {
      result_.warnings.push_back(text("{}: {}", row.name, said->second));
    }
  }
}

void Contest::find_placements() {
  runoff::find_placements(field_, seats_, timed_->placed()[0], result_, progress_);
}

void Contest::dismiss_workers() {
  for (Seat& seat : seats_) {
    seat.worker.reset();
  }
}

bool Contest::times_requests() const {
  return workload_.has_processing() || result_.method.boundary == Boundary::end_to_end ||
         std::ranges::any_of(result_.contestants, &Contestant::is_service);
}

void Contest::choose_timed_samples(Coverage& coverage) {
  // Samples of several shapes may be thinned later.
  if (workload_.shapes.size() > 1 ||
      stock_capacity(workload_, coverage.order, timed_stock_size) < workload_.size()) {
    coverage.order = spread_order(workload_.size());
  }
  timed_ = field_.stock(coverage.order, timed_stock_size);
  coverage.timed = timed_.get();
  coverage.time_s = parity_time_s;
  if (workload_.processing.task == Task::none) {
    coverage.order.resize(timed_->size());
  } else {
    const double share_s = task_parity_share * result_.method.budget_s;
    coverage.time_s = std::max(parity_time_s, share_s / static_cast<double>(seats_.size()));
  }
}

void Contest::thin_mixed_samples() {
  const auto rows = std::ranges::count_if(result_.contestants, &Contestant::may_run);
  const double sample_s = static_cast<double>(rows) *
                          (times_requests() ? 2 * call_s_ + timed_->preparation_s() : call_s_);
  if (workload_.shapes.size() > 1 && !options_.runs && sample_s > 0) {
    const double affordable = result_.method.budget_s / least_mixed_rounds / sample_s;
    timed_->keep_first(std::max(timed_stock_size.least, convert<size_t>(affordable)));
  }
}

Schedule Contest::schedule() {
  thin_mixed_samples();
  for (const size_t index : timed_->indices()) {
    result_.workload.timed_samples.push_back(
        {workload_.corpus->name(index), workload_.shapes[workload_.shape_of_sample[index]]});
  }
  return {.start_s = start_s_ + field_.compiling_s(),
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
          .seed = options_.subject.seed,
          .by_mean = result_.method.compares_means(),
          .may_win = [&](const Contestant& row) {
            const std::vector<Requirement>& required = result_.method.requirements;
            return required.empty() ||
                   find_shortfalls(row.name, figures_of(row, result_), required).empty();
          }};
}

std::unique_ptr<Track> Contest::track() {
  return std::make_unique<RealTrack>(field_, *timed_, seats_, result_.contestants);
}

void Contest::time() {
  const Schedule plan = schedule();
  run_heats(result_.contestants, *track(), plan, progress_);
}

}  // namespace runoff
