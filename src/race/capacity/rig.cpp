#include "race/capacity/rig.h"

#include <algorithm>

#include "stats/descriptive.h"

namespace runoff {

Rig::Rig(Contest& contest, size_t row, const Layout& layout)
    : samples_(contest.timed_samples()), instances_(layout.instances) {
  Entry entry = contest.entry(row);
  if (layout.threads > 0) {
    entry.load.threads = layout.threads;
    contest.field().relaunch(entry);
  }
  entry.load.instances = layout.instances;
  entry.load.shares_cores = layout.instances > 1 && !layout.throughput_mode;
  entry.load.throughput_mode = layout.throughput_mode;
  do {
    workers_.push_back(contest.field().start(entry, contest.result().contestants[row]));
    workers_.back()->make_first_calls(samples_);
  } while (!workers_[0]->offers("drive") && std::ssize(workers_) < layout.instances);
  messaging_ms_.resize(workers_.size());
}

TensorSet Rig::answer() {
  return workers_.back()->infer(samples_.placed()[0]);
}

double Rig::warm_up(const WarmupPlan& plan) {
  Heat heat{.mixed_shapes = plan.group > 1};
  workers_[0]->record(heat);
  const auto time = [&](const SliceRequest& slice) {
    const DriveLog log =
        drive({.callers = instances_,
               .untimed = slice.untimed * instances_,
               .min_requests = std::max(slice.min_samples, slice.group) * instances_,
               .max_requests = std::min(slice.max_samples * instances_, max_driven_requests),
               .duration_ns = slice.duration_ns});
    SliceTimes times;
    std::ranges::transform(log.end_ns, log.start_ns, std::back_inserter(times.samples_ns),
                           std::minus());
    return times;
  };
  return runoff::warm_up(time, plan, heat);
}

DriveLog Rig::drive(const DriveRequest& request) {
  std::ranges::for_each(workers_, &LiveWorker::resume);
  DriveLog log =
      workers_[0]->offers("drive") ? workers_[0]->drive(request) : drive_by_messages(request);
  std::ranges::for_each(workers_, &LiveWorker::suspend);
  return log;
}

DriveLog Rig::drive_by_messages(const DriveRequest& request) {
  std::vector<Lane> lanes;
  for (size_t index = 0; index < workers_.size(); ++index) {
    messaging_ms_[index].clear();
    lanes.emplace_back([this, index](size_t number) {
      const int64_t start_ns = os::now_ns();
      const TimedAnswer answer =
          workers_[index]->infer_timed(samples_.placed()[number % samples_.size()]);
      const CallTimes& own = answer.times;
      const int64_t extra_ns =
          os::now_ns() - start_ns - own.copy_in_ns - own.model_ns - own.copy_out_ns;
      if (answer.split) {
        messaging_ms_[index].push_back(static_cast<double>(std::max<int64_t>(extra_ns, 0)) / 1e6);
      }
      return true;
    });
  }
  return runoff::drive(lanes, request);
}

// Separate workers can start side by side, so the slowest is the cold start.
void Rig::record(LoadPoint& point) {
  double& cold_start_ms = point.cold_starts_ms.emplace_back();
  double& peak_mb = point.peaks_mb.emplace_back();
  for (const std::unique_ptr<LiveWorker>& worker : workers_) {
    Heat heat;
    worker->record(heat);
    cold_start_ms = std::max(cold_start_ms, heat.cold_start.total_ms());
    peak_mb += heat.peak_rss_mb;
  }
  point.driven_by_messages = !workers_[0]->offers("drive");
  if (!messaging_ms_[0].empty()) {
    point.messaging_ms = stats::median(messaging_ms_[0]);
  }
}

}  // namespace runoff
