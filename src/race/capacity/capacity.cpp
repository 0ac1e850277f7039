#include "race/capacity/capacity.h"

#include <algorithm>

#include "race/capacity/advice.h"
#include "race/capacity/choice.h"
#include "race/capacity/loader.h"
#include "race/capacity/points.h"
#include "race/cautions.h"

namespace runoff {
namespace {

// Of the budget. The rest goes on the finals, or on the search.
constexpr double sweep_share = 0.65;
constexpr double sweep_share_before_search = 0.2;
constexpr double parity_share = 0.1;

constexpr double usual_timeout_ms = 10'000;
constexpr double timeout_in_calls = 20;
// Of the median latency.
constexpr double notable_lag = 0.1;

std::vector<int64_t> batch_sizes(const RaceOptions& options, const LoadSettings& settings) {
  const bool chosen = std::ranges::any_of(options.subject.shapes, [](const std::string& shape) {
    return contains(lower(parse_shape_spec(shape).name), "batch");
  });
  const bool sweeps = settings.batches.empty() && !settings.rate && !chosen;
  return sweeps ? std::vector<int64_t>{1, 4, 16} : settings.batches;
}

// The rows and their parity are those of the smallest batch.
Result plan_result(const Batches& batches, const LoadSettings& settings) {
  Result result = batches.contests[0]->result();
  Capacity& capacity = result.capacity.emplace(Capacity{settings.rate, settings.arrivals});
  std::vector<std::string> warnings = batches.warnings;
  double slowest_call_s = 0;
  for (const std::unique_ptr<Contest>& contest : batches.contests) {
    const Result& own = contest->result();
    warnings.insert(warnings.end(), own.warnings.begin(), own.warnings.end());
    slowest_call_s = std::max(slowest_call_s, contest->call_s());
    for (size_t index = 0; index < own.contestants.size(); ++index) {
      const Contestant& row = own.contestants[index];
      capacity.parity.push_back(
          {row.name, own.workload.batch, row.status, row.reason, row.parity_error});
      if (row.may_run()) {
        const SweepAxes axes{settings.concurrency, contest->entry(index).load.threads,
                             settings.rate.has_value()};
        std::ranges::copy(plan_points(row, own.workload.batch, axes),
                          std::back_inserter(capacity.points));
      }
    }
  }
  for (const std::string& warning : warnings) {
    if (std::ranges::count(result.warnings, warning) == 0) {
      result.warnings.push_back(warning);
    }
  }
  capacity.timeout_ms = settings.timeout_ms.value_or(
      std::max(usual_timeout_ms, 1e3 * timeout_in_calls * slowest_call_s));
  return result;
}

void put_under_load(Batches& batches, Result& result, Progress& progress) {
  Capacity& capacity = *result.capacity;
  const double budget_s = result.method.budget_s;
  const double share = capacity.searches_rate ? sweep_share_before_search : sweep_share;
  const double end_s = os::now_s() + budget_s;
  Loader loader(batches, result, progress);
  loader.sweep(share * budget_s);
  summarise_points(capacity.points);
  // However long the sweep took, what follows it keeps most of its time.
  const double left_s = std::max(end_s - os::now_s(), 0.75 * (1 - share) * budget_s);
  if (capacity.searches_rate) {
    loader.search_rates(choose_for_search(result), left_s);
  } else if (const auto finalists = choose_finalists(result);
             !finalists.empty() && !result.method.runs) {
    loader.run_finals(finalists, left_s);
  }
}

void add_load_cautions(Result& result) {
  std::ranges::copy(load_cautions(result.machine, result.disturbance),
                    std::back_inserter(result.warnings));
  if (result.method.threads > result.machine.logical_cpus) {
    result.warnings.push_back(text("{} threads share {}; lower --threads.", result.method.threads,
                                   counted(result.machine.logical_cpus, "CPU")));
  }
  for (const LoadPoint& point : result.capacity->points) {
    if (point.lag_ms && point.lag_ms->p50 > notable_lag * point.latency_ms->p50) {
      result.warnings.push_back(
          text("The generator wakes about {} late, which is a large part of the latency of {}; "
               "compare the times of the calls.",
               format_duration_ms(point.lag_ms->p50), point.name));
      return;
    }
  }
}

}  // namespace

Result run_capacity(const RaceOptions& options, const LoadSettings& settings, Progress& progress) {
  const bool searches =
      !settings.rate &&
      std::ranges::count(options.requirements, Measure::percentile, &Requirement::measure) != 0;
  const double budget_s =
      options.budget_s.value_or(searches ? default_search_budget_s : default_sweep_budget_s);
  RaceOptions checking = options;
  checking.budget_s = parity_share * budget_s;
  checking.prefer =
      options.prefer.value_or(settings.rate ? Preference::latency : Preference::throughput);
  Batches batches = check_batches(checking, batch_sizes(options, settings), progress);
  batches.contests[0]->find_placements();
  Result result = plan_result(batches, settings);
  result.method.budget_s = budget_s;
  result.method.boundary = Boundary::model;
  result.capacity->searches_rate = searches;

  const LoadWatch watch;
  try {
    put_under_load(batches, result, progress);
  } catch (const Interrupted&) {
    result.partial = true;
  }
  watch.record(result);
  summarise_points(result.capacity->points);
  add_load_cautions(result);
  result.verdict = decide_capacity(result);
  return result;
}

}  // namespace runoff
