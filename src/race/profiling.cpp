#include "race/profiling.h"

#include <algorithm>

#include "formats/onnx.h"
#include "os/cpu.h"
#include "os/environment.h"
#include "race/breakdown.h"
#include "race/cautions.h"
#include "race/field.h"
#include "race/placing.h"
#include "race/warmup.h"
#include "runtimes/catalog.h"
#include "stats/descriptive.h"

namespace runoff {
namespace {

// A median gains little from more, and a profiler keeps every event of every call.
constexpr int64_t most_calls = 200;
// The fewest whose median leaves out a disturbed call.
constexpr int64_t least_calls = 3;
// A new session sizes its buffers in its first two calls.
constexpr int64_t least_warmup_calls = 2;
constexpr int64_t most_warmup_calls = 20;
constexpr double warmup_s = 0.1;
// As shares of a call.
constexpr double notable_overhead = 0.2;
constexpr double notable_excess = 0.05;

class Profiler {
 public:
  Profiler(const ProfileOptions& options, const Subject& subject, Profile& profile,
           Progress& progress)
      : options_(options),
        subject_(subject),
        profile_(profile),
        rows_(profile.context.contestants),
        progress_(progress),
        field_(subject, {profile.context.method.threads, options.timeout_s, ""}, progress),
        stock_(field_.stock(std::array{size_t{0}}, {})) {
    profile.sample = stock_->samples()[0].name;
  }

  void enter(const RuntimeSpec& spec) {
    Contestant& row = rows_.emplace_back(field_.new_row(spec));
    row.named = !options_.runtimes.empty();
    row.reason = "the command was interrupted first";
    profile_.rows.emplace_back();
    std::optional<Entry>& entry = entries_.emplace_back();
    try {
      entry = field_.enter(spec, row);
    } catch (const UnavailableError& error) {
      mark_failure(row, error);
    }
  }

  void run() {
    const auto running = static_cast<double>(std::ranges::count_if(rows_, &Contestant::may_run));
    time_s_ = options_.budget_s ? *options_.budget_s / running : default_profile_time_s;
    for (size_t index = 0; index < rows_.size(); ++index) {
      try {
        if (const std::optional<Entry>& entry = entries_[index]) {
          profile_.rows[index] = measure(*entry, rows_[index]);
        }
      } catch (const Error& error) {
        mark_failure(rows_[index], error);
      }
    }
  }

 private:
  // Half of the time is for profiled calls. Those without the profiler come before and after them,
  // so that a drift in the machine's speed does not pass for the profiler's overhead.
  ProfiledRow measure(const Entry& entry, Contestant& row) {
    progress_.step("starting " + row.name, std::nullopt);
    const std::unique_ptr<LiveWorker> worker = field_.start(entry, row);
    const double call_s = make_ready(*worker);
    const ProfileRequest request = plan_calls(call_s);
    const int64_t calls = request.max_calls;
    if (call_s >= slow_call_s) {
      progress_.note(
          text("one call of {} takes {}, so expect its profile to take {}", row.name,
               format_duration_ms(call_s * 1e3),
               format_duration_ms(static_cast<double>(2 * calls + request.warmup) * call_s * 1e3)));
    }
    progress_.step("profiling " + row.name, static_cast<double>(2 * calls) * call_s);
    std::vector<double> times_ms;
    time_calls(*worker, {.min_samples = calls - calls / 2}, times_ms);
    std::optional<Recording> recording;
    if (worker->offers("profile")) {
      recording = worker->profile(stock_->placed()[0], request);
    }
    time_calls(*worker, {.untimed = call_s < slow_call_s ? 1 : 0, .min_samples = calls / 2},
               times_ms);

    ProfiledRow result{stats::median(times_ms), std::ssize(times_ms), std::nullopt};
    if (!recording) {
      row.reason = "its worker does not offer `profile`; see docs/protocol.md";
      return result;
    }
    const bool has_own_file = !entry.spec.model.empty() && recording->by_node &&
                              find_runtime(row.runtime).form == Form::onnx;
    const Model own = has_own_file ? read_onnx(entry.load.model) : Model();
    result.breakdown = break_down(*recording, has_own_file ? own.graph : subject_.model.graph);
    record_placement(placement_in(*result.breakdown), row, profile_.context.warnings);
    row.reason.clear();
    return result;
  }

  // Returns the time of a call, in seconds.
  double make_ready(LiveWorker& worker) const {
    worker.make_first_calls(*stock_);
    Heat heat;
    worker.record(heat);
    worker.resume();
    return warm_up(std::bind_front(&LiveWorker::time, &worker), {.calls = options_.warmup}, heat);
  }

  ProfileRequest plan_calls(double call_s) const {
    const bool slow = call_s >= slow_call_s;
    const int64_t least = slow || options_.budget_s ? 1 : least_calls;
    const int64_t calls = options_.runs.value_or(
        std::clamp(convert<int64_t>(time_s_ / 2 / call_s), least, most_calls));
    const int64_t warmup =
        std::clamp(convert<int64_t>(warmup_s / call_s), least_warmup_calls, most_warmup_calls);
    return {.warmup = options_.warmup.value_or(slow ? 1 : warmup),
            .min_calls = options_.runs.value_or(least),
            .max_calls = calls,
            .duration_ns = convert<int64_t>(time_s_ / 2 * 1e9),
            .folder = field_.scratch()};
  }

  static void time_calls(LiveWorker& worker, SliceRequest request, std::vector<double>& times_ms) {
    request.max_samples = request.min_samples;
    if (request.max_samples > 0) {
      for (const int64_t time_ns : worker.time(request).samples_ns) {
        times_ms.push_back(static_cast<double>(time_ns) / 1e6);
      }
    }
  }

  const ProfileOptions& options_;
  const Subject& subject_;
  Profile& profile_;
  std::vector<Contestant>& rows_;
  Progress& progress_;
  Field field_;
  std::unique_ptr<Stock> stock_;
  std::vector<std::optional<Entry>> entries_;
  // For each contestant's calls.
  double time_s_ = 0;
};

void add_row_cautions(const std::string& name, const ProfiledRow& row,
                      std::vector<std::string>& cautions) {
  if (!row.breakdown || !row.unprofiled_ms) {
    return;
  }
  const Breakdown& breakdown = *row.breakdown;
  const double ratio = breakdown.call_ms / *row.unprofiled_ms;
  if (ratio > 1 + notable_overhead) {
    cautions.push_back(
        text("A call of {} took {:.1f} times as long with its profiler on, so its short steps may "
             "look slower than they are; compare runtimes with `runoff bench`.",
             name, ratio));
  } else if (ratio < 1 - notable_overhead) {
    cautions.push_back(text(
        "{} was faster with its profiler on, so the machine's speed changed; raise --time.", name));
  }
  if (breakdown.unattributed_ms < -notable_excess * breakdown.call_ms) {
    cautions.push_back(
        text("The steps of {} add up to more than its call: they overlap, vary from call to call, "
             "or are too short for its profiler's clock.",
             name));
  }
}

}  // namespace

Profile run_profile(const ProfileOptions& options, Progress& progress) {
  std::vector<RuntimeSpec> specs = parse_runtime_specs(options.runtimes);
  const Subject subject = prepare_subject(options.subject, build_environment(specs), progress);
  specs = specs.empty() ? default_specs(subject.files) : specs;
  progress.step("reading the model", std::nullopt);
  Profile profile{.context = {.created = os::utc_timestamp(),
                              .machine = os::describe_machine(),
                              .cpu_features = os::cpu_features(),
                              .workload = record_workload(subject, options.subject),
                              .warnings = workload_warnings(subject)}};
  Result& context = profile.context;
  context.method.threads = options.threads.value_or(context.machine.default_threads());
  Profiler profiler(options, subject, profile, progress);
  for (const RuntimeSpec& spec : specs) {
    profiler.enter(spec);
  }

  const double start_s = os::now_s();
  const os::LoadCounters load_before = os::read_load_counters();
  try {
    profiler.run();
  } catch (const Interrupted&) {
    context.partial = true;
  }
  context.disturbance =
      disturbance_between(load_before, os::read_load_counters(), os::now_s() - start_s);
  std::ranges::copy(load_cautions(context.machine, context.disturbance),
                    std::back_inserter(context.warnings));
  for (size_t index = 0; index < specs.size(); ++index) {
    add_row_cautions(context.contestants[index].name, profile.rows[index], context.warnings);
  }
  return profile;
}

bool has_failed(const Profile& profile) {
  const auto could_not_run = [](const Contestant& row) { return row.named && !row.may_run(); };
  return profile.context.partial ||
         std::ranges::any_of(profile.context.contestants, could_not_run) ||
         std::ranges::none_of(profile.rows, [](const ProfiledRow& row) { return !!row.breakdown; });
}

}  // namespace runoff
