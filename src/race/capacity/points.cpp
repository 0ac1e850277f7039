#include "race/capacity/points.h"

#include <algorithm>
#include <set>

#include "race/summary.h"
#include "stats/descriptive.h"

namespace runoff {
namespace {

// Closer throughputs count as the same on the front.
constexpr double least_gain = 1.03;

double in_ms(int64_t time_ns) {
  return static_cast<double>(time_ns) / 1e6;
}

std::vector<Layout> layouts_of(const Contestant& row, const SweepAxes& axes) {
  if (!row.runs_here()) {
    return {{.threads = 0}};
  }
  std::set<int> counts = {1};
  for (const int callers : axes.concurrency) {
    counts.insert(std::min(callers, axes.threads));
  }
  std::vector<Layout> layouts;
  for (const int instances : counts) {
    layouts.push_back({instances, axes.threads / instances});
    if (instances > 1 && row.has_throughput_mode) {
      layouts.push_back({instances, axes.threads, true});
    }
  }
  return layouts;
}

// One stall says little about what a long run could bear.
double mean_without_stalls(std::vector<double> times) {
  std::ranges::sort(times);
  times.resize(std::max<size_t>(1, times.size() - 1 - times.size() / 200));
  return stats::mean(times);
}

std::vector<double> pooled(const LoadPoint& point, std::vector<double> LoadTrial::*series) {
  std::vector<double> all;
  for (const LoadTrial& trial : point.trials) {
    all.insert(all.end(), (trial.*series).begin(), (trial.*series).end());
  }
  return all;
}

std::optional<double> median_if_any(const std::vector<double>& values) {
  return values.empty() ? std::nullopt : std::optional(stats::median(values));
}

void summarise_point(LoadPoint& point) {
  point.latency_ms = summarise_samples(pooled(point, &LoadTrial::latency_ms));
  if (!point.latency_ms) {
    return;
  }
  point.lag_ms = summarise_samples(pooled(point, &LoadTrial::lag_ms));
  point.call_ms = median_if_any(calls_of(point));
  point.back_to_back_ms = median_if_any(point.back_to_back_calls_ms);
  if (point.layout.threads > 0) {
    point.cold_start_ms = median_if_any(point.cold_starts_ms);
    point.peak_rss_mb = median_if_any(point.peaks_mb);
  }
  std::vector<double> rates;
  std::vector<double> utilisations;
  point.misses = 0;
  for (const LoadTrial& trial : point.trials) {
    rates.push_back(trial.answered_per_s);
    utilisations.push_back(trial.utilisation);
    point.misses += trial.misses();
  }
  point.items_per_s = static_cast<double>(point.batch) * stats::median(rates);
  point.keeps_up = stats::median(utilisations) < 1 && std::isfinite(point.latency_ms->p50);
}

bool dominates(const LoadPoint& one, const LoadPoint& other) {
  const double ours_ms = one.latency_ms->p99;
  const double theirs_ms = other.latency_ms->p99;
  return ours_ms < theirs_ms ? one.items_per_s * least_gain >= other.items_per_s
                             : ours_ms == theirs_ms && one.items_per_s > other.items_per_s;
}

}  // namespace

std::vector<LoadPoint> plan_points(const Contestant& row, int64_t batch, const SweepAxes& axes) {
  std::vector<LoadPoint> points;
  for (const Layout& layout : layouts_of(row, axes)) {
    // An open loop has no callers to count, but a service takes some number of connections.
    const int most = row.is_service ? std::ranges::max(axes.concurrency) : layout.instances;
    for (const int callers : axes.open_loop ? std::vector{most} : axes.concurrency) {
      if (callers >= layout.instances) {
        points.push_back({.name = row.name,
                          .batch = batch,
                          .layout = layout,
                          .concurrency = callers,
                          .lanes = row.is_service ? callers : layout.instances,
                          .status = row.status,
                          .reason = row.reason});
      }
    }
  }
  return points;
}

LoadTrial trial_of(const DriveRequest& request, const DriveLog& log, int lanes, double rate) {
  LoadTrial trial;
  const std::set<int64_t> unanswered(log.unanswered.begin(), log.unanswered.end());
  double waited_ms = 0;
  for (int64_t index = 0; index < std::ssize(log.due_ns); ++index) {
    const int64_t latency_ns = log.end_ns[index] - log.due_ns[index];
    const bool answered = !unanswered.contains(index);
    const bool in_time = answered && (rate == 0 || latency_ns <= request.timeout_ns);
    trial.latency_ms.push_back(in_time ? in_ms(latency_ns) : INFINITY);
    if (answered) {
      trial.call_ms.push_back(in_ms(log.end_ns[index] - log.start_ns[index]));
    }
    waited_ms += in_ms(std::max<int64_t>(latency_ns, 1));
  }
  std::ranges::transform(log.lag_ns, std::back_inserter(trial.lag_ms), in_ms);
  const auto count = static_cast<double>(log.due_ns.size());
  // By Little's law, which needs no whole number of requests to fit the trial.
  const double span_ms = rate == 0
                             ? waited_ms / static_cast<double>(request.callers)
                             : std::max(1e3 * count / rate, in_ms(std::ranges::max(log.end_ns)));
  trial.answered_per_s = 1e3 * (count - static_cast<double>(trial.misses())) / span_ms;
  if (rate > 0 && !trial.call_ms.empty()) {
    trial.utilisation = rate * mean_without_stalls(trial.call_ms) / 1e3 / lanes;
  }
  // While it keeps up, the last request's own time is no loss of throughput.
  if (rate > 0 && trial.utilisation < 1) {
    trial.answered_per_s = rate * (1 - static_cast<double>(trial.misses()) / count);
  }
  return trial;
}

bool only_queues(const LoadPoint& point, const std::vector<LoadPoint>& points) {
  return std::ranges::any_of(points, [&](const LoadPoint& other) {
    return other.latency_ms && other.name == point.name && other.batch == point.batch &&
           other.layout == point.layout && other.lanes == point.lanes &&
           other.concurrency < point.concurrency;
  });
}

void summarise_points(std::vector<LoadPoint>& points) {
  std::ranges::for_each(points, summarise_point);
  std::vector<LoadPoint*> contenders;
  for (LoadPoint& point : points) {
    point.on_front = false;
    if (point.latency_ms && point.keeps_up && !only_queues(point, points)) {
      contenders.push_back(&point);
    }
  }
  for (LoadPoint* point : contenders) {
    point->on_front = std::ranges::none_of(
        contenders, [&](const LoadPoint* other) { return dominates(*other, *point); });
  }
}

std::vector<double> calls_of(const LoadPoint& point) {
  return pooled(point, &LoadTrial::call_ms);
}

Figures figures_of(const LoadPoint& point, const Contestant& row) {
  Figures figures{pooled(point, &LoadTrial::latency_ms), point.items_per_s, point.peak_rss_mb,
                  point.cold_start_ms, row.runs_here() ? row.disk_mb : std::nullopt};
  std::ranges::sort(figures.sorted_ms);
  return figures;
}

}  // namespace runoff
