#include "race/warmup.h"

#include <algorithm>

#include "stats/descriptive.h"

namespace runoff {
namespace {

constexpr int64_t window_ns = 20'000'000;
// A window must be this much faster than the best so far to count as a fall.
constexpr double least_fall = 0.02;
constexpr double most_warmup_s = 3;
constexpr int least_windows_allowed = 6;
// A call this long averages over enough noise for one window without a fall to settle it.
constexpr double steady_call_s = 0.1;
// For the report's chart.
constexpr size_t most_calls_kept = 50;

struct Window {
  double call_s;
  double spent_s;
};

Window run_window(const TimeSlice& time, const SliceRequest& request, Heat& heat) {
  const SliceTimes times = time(request);
  for (size_t call = 0; request.untimed == 0 && call < times.samples_ns.size() &&
                        heat.warmup_ms.size() < most_calls_kept;
       ++call) {
    heat.warmup_ms.push_back(static_cast<double>(times.samples_ns[call]) * 1e-6);
  }
  heat.warmup_calls += request.untimed + std::ssize(times.samples_ns);
  heat.clock_overhead_ns = static_cast<double>(times.overhead_ns);
  const std::vector<double> samples_ns(times.samples_ns.begin(), times.samples_ns.end());
  const double mean_s = stats::mean(samples_ns) * 1e-9;
  return {heat.mixed_shapes ? mean_s : stats::median(samples_ns) * 1e-9,
          mean_s * static_cast<double>(samples_ns.size())};
}

}  // namespace

double warm_up(const TimeSlice& time, const WarmupPlan& plan, Heat& heat) {
  double best_s = heat.cold_start.first_call_ms * 1e-3;
  if (plan.calls == 0 || (!plan.calls && best_s > plan.long_call_s)) {
    return best_s;
  }
  if (plan.calls) {
    const int64_t timed = std::min(*plan.calls, max_samples_per_slice);
    return run_window(time,
                      {.untimed = *plan.calls - timed, .min_samples = timed, .max_samples = timed},
                      heat)
        .call_s;
  }
  double spent_s = 0;
  for (int windows = 1, level = 0;; ++windows) {
    const Window window = run_window(time,
                                     {.first = heat.warmup_calls,
                                      .group = plan.group,
                                      .max_samples = round_up(max_samples_per_slice, plan.group),
                                      .duration_ns = window_ns},
                                     heat);
    spent_s += window.spent_s;
    // With several shapes the first call is no yardstick for a window.
    const bool fell = window.call_s < best_s * (1 - least_fall) || (windows == 1 && plan.group > 1);
    best_s = fell ? window.call_s : best_s;
    level = fell ? 0 : level + 1;
    if (level >= (best_s < steady_call_s ? 2 : 1)) {
      return window.call_s;
    }
    if (spent_s > most_warmup_s && windows >= least_windows_allowed) {
      heat.warmup_settled = false;
      return window.call_s;
    }
  }
}

}  // namespace runoff
