#include "race/capacity/loader.h"

#include <algorithm>

#include "race/capacity/arrivals.h"
#include "race/capacity/choice.h"
#include "race/capacity/points.h"
#include "race/capacity/rate_search.h"
#include "race/comparison.h"
#include "stats/descriptive.h"

namespace runoff {
namespace {

constexpr int sweep_passes = 2;
// The rest goes on starting workers.
constexpr double loaded_share = 0.7;
constexpr double least_trial_s = 0.1;
constexpr int64_t least_requests = 3;
// They bound the size of a result, which keeps every sample.
constexpr int64_t most_closed_requests = 5'000;
constexpr int64_t most_open_requests = 50'000;

constexpr double connection_headroom = 4;
constexpr int most_connections = 512;

constexpr int64_t final_heats = 12;
constexpr int64_t closed_rounds = 3;

// Its outputs are not those that passed parity.
class LayoutMismatch : public Error {
  using Error::Error;
};

int64_t in_ns(double time_s) {
  return convert<int64_t>(time_s * 1e9);
}

// Those that can share their workers.
std::vector<std::vector<size_t>> group_by_layout(const std::vector<LoadPoint>& points) {
  std::vector<std::vector<size_t>> groups;
  for (size_t index = 0; index < points.size(); ++index) {
    const LoadPoint& point = points[index];
    const LoadPoint* last = index == 0 ? nullptr : &points[index - 1];
    if (last == nullptr || last->name != point.name || last->batch != point.batch ||
        last->layout != point.layout) {
      groups.emplace_back();
    }
    groups.back().push_back(index);
  }
  return groups;
}

// The time by which finalists are compared: of an item, or of the median request.
double score_ms(const LoadTrial& trial, const LoadPoint& point, Preference prefer) {
  constexpr double hopeless_ms = 1e9;
  return std::min(hopeless_ms, prefer == Preference::throughput
                                   ? 1e3 / trial.answered_per_s / static_cast<double>(point.batch)
                                   : stats::median(trial.latency_ms));
}

}  // namespace

Loader::Loader(Batches& batches, Result& result, Progress& progress)
    : batches_(batches),
      result_(result),
      capacity_(result.capacity.value()),
      points_(capacity_.points),
      progress_(progress),
      random_(result.method.seed),
      end_s_(os::now_s() + result.method.budget_s) {}

Contest& Loader::contest_of(const LoadPoint& point) const {
  return **std::ranges::find(batches_.contests, point.batch,
                             [](const auto& contest) { return contest->result().workload.batch; });
}

size_t Loader::row_of(const LoadPoint& point) const {
  return std::ranges::find(result_.contestants, point.name, &Contestant::name) -
         result_.contestants.begin();
}

void Loader::report(const std::string& stage, const LoadPoint& point) {
  progress_.step(text("{}: {}, {}", stage, point.name, point.setup_text()),
                 result_.method.runs ? std::nullopt : std::optional(end_s_ - os::now_s()));
}

template <class Work>
bool Loader::attempt(const std::vector<size_t>& group, Work work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    for (const size_t index : group) {
      const bool differs = dynamic_cast<const LayoutMismatch*>(&error) != nullptr;
      points_[index].status = differs ? Status::mismatch : Status::failed;
      points_[index].reason = error.what();
      points_[index].trials.clear();
    }
    return false;
  }
}

// Another number of threads, or another mode, may run other kernels than parity saw.
void Loader::check_layout(const LoadPoint& point, Rig& rig) {
  Contest& contest = contest_of(point);
  const Contestant& row = contest.result().contestants[row_of(point)];
  if (point.layout.instances == 1 || row.status != Status::ok) {
    return;
  }
  const std::pair key(point.name, point.batch);
  if (!checked_answers_.contains(key)) {
    const Layout whole{.threads = contest.entry(row_of(point)).load.threads};
    checked_answers_[key] = Rig(contest, row_of(point), whole).answer();
  }
  const Judgement judgement =
      judge({rig.answer()}, {checked_answers_[key]},
            {.limit = row.parity_limit, .choices = trace_choices(contest.subject().model.graph)});
  if (judgement.status == Status::mismatch) {
    throw LayoutMismatch("it differs from itself as one instance: {}", judgement.reason);
  }
}

std::unique_ptr<Rig> Loader::start(LoadPoint& point) {
  Contest& contest = contest_of(point);
  auto rig = std::make_unique<Rig>(contest, row_of(point), point.layout);
  if (point.layout.instances == 1 && !checked_answers_.contains({point.name, point.batch})) {
    checked_answers_[{point.name, point.batch}] = rig->answer();
  }
  if (point.trials.empty()) {
    check_layout(point, *rig);
  }
  const Stock& samples = contest.timed_samples();
  const double call_s =
      rig->warm_up({.calls = result_.method.warmup,
                    .long_call_s = 1,
                    .group = samples.distinct_shapes().size() > 1 ? std::ssize(samples) : 1});
  // A request must wait for the server, if at all, and not for a connection.
  if (capacity_.rate && contest.result().contestants[row_of(point)].is_service &&
      point.trials.empty()) {
    const int needed = convert<int>(connection_headroom * (*capacity_.rate * call_s + 1));
    point.lanes = point.concurrency = std::max(point.lanes, std::min(needed, most_connections));
  }
  return rig;
}

std::vector<Loader::Entrant> Loader::start_all(const std::vector<size_t>& points) {
  std::vector<Entrant> entrants;
  for (const size_t index : points) {
    if (may_run(points_[index].status)) {
      report("starting", points_[index]);
      attempt({index}, [&] { entrants.push_back({index, start(points_[index])}); });
    }
  }
  return entrants;
}

LoadTrial Loader::run_trial(Rig& rig, const LoadPoint& point, const Load& load) {
  const std::optional<int64_t> runs = result_.method.runs;
  DriveRequest request{.callers = point.concurrency,
                       .timeout_ns = in_ns(capacity_.timeout_ms / 1e3)};
  if (load.rate == 0) {
    request.untimed = point.concurrency;
    request.min_requests = runs.value_or(std::max<int64_t>(point.concurrency, least_requests));
    request.max_requests = runs.value_or(most_closed_requests);
    request.duration_ns = in_ns(load.duration_s);
  } else {
    // Connections are opened, and threads woken, before the clock starts.
    if (result_.method.warmup != 0) {
      rig.drive({.callers = point.lanes, .min_requests = point.lanes, .max_requests = point.lanes});
    }
    const int64_t count = runs.value_or(std::clamp(convert<int64_t>(load.rate * load.duration_s),
                                                   least_requests, most_open_requests));
    request.arrivals_ns = arrival_times_ns(capacity_.arrivals, load.rate, count, load.seed);
  }
  return trial_of(request, rig.drive(request), point.lanes, load.rate);
}

void Loader::run_layout(const std::vector<size_t>& group, const Load& load) {
  const std::unique_ptr<Rig> rig = start(points_[group[0]]);
  for (const size_t index : group) {
    LoadPoint& point = points_[index];
    point.trials.push_back(run_trial(*rig, point, load));
    rig->record(point);
    if (load.rate > 0) {
      const DriveRequest alone{.untimed = 1,
                               .min_requests = least_requests,
                               .max_requests = most_closed_requests,
                               .duration_ns = in_ns(2 * least_trial_s)};
      const LoadTrial busy = trial_of(alone, rig->drive(alone), 1, 0);
      std::ranges::copy(busy.call_ms, std::back_inserter(point.back_to_back_calls_ms));
    }
  }
}

void Loader::sweep(double budget_s) {
  std::vector<std::vector<size_t>> groups = group_by_layout(points_);
  const double start_s = os::now_s();
  const int passes = result_.method.runs ? 1 : sweep_passes;
  const double trial_s = std::max(
      least_trial_s, loaded_share * budget_s / sweep_passes / static_cast<double>(points_.size()));
  for (int pass = 0; pass < passes; ++pass) {
    if (pass > 0 && (os::now_s() - start_s) * (pass + 1) / pass > 1.2 * budget_s) {
      return;
    }
    random_.shuffle(groups);
    // The first answers are the yardstick for the other layouts.
    std::stable_partition(groups.begin(), groups.end(), [&](const std::vector<size_t>& group) {
      return pass == 0 && points_[group[0]].layout.instances == 1;
    });
    const Load load{capacity_.rate.value_or(0), trial_s, result_.method.seed + pass};
    for (const std::vector<size_t>& group : groups) {
      if (may_run(points_[group[0]].status)) {
        report(text("pass {}", pass + 1), points_[group[0]]);
        attempt(group, [&] { run_layout(group, load); });
      }
    }
  }
}

void Loader::run_finals(const std::vector<size_t>& finalists, double budget_s) {
  const double end_s = os::now_s() + budget_s;
  const int64_t rounds = capacity_.rate ? 1 : closed_rounds;
  const double trial_s = std::max(
      least_trial_s,
      loaded_share * budget_s / static_cast<double>(final_heats * rounds * std::ssize(finalists)));
  std::map<size_t, Contestant> scores;
  double heat_s = 0;
  for (int64_t heat = 0; heat < final_heats && os::now_s() + heat_s < end_s; ++heat) {
    const double start_s = os::now_s();
    std::vector<Entrant> entrants = start_all(finalists);
    std::map<size_t, Heat> heats;
    for (int64_t round = 0; round < rounds; ++round) {
      const Load load{capacity_.rate.value_or(0), trial_s,
                      static_cast<uint64_t>(random_.between(0, INT32_MAX))};
      random_.shuffle(entrants);
      std::erase_if(entrants, [&](const Entrant& entrant) {
        LoadPoint& point = points_[entrant.point];
        report(text("final heat {}", heat + 1), point);
        return !attempt({entrant.point}, [&] {
          point.trials.push_back(run_trial(*entrant.rig, point, load));
          heats[entrant.point].model.times_ms.push_back(
              {score_ms(point.trials.back(), point, result_.method.prefer)});
        });
      });
    }
    std::vector<Contestant> rows;
    for (const Entrant& entrant : entrants) {
      LoadPoint& point = points_[entrant.point];
      entrant.rig->record(point);
      point.in_finals = true;
      scores[entrant.point].name = point.name;
      scores[entrant.point].heats.push_back(heats[entrant.point]);
      rows.push_back(scores[entrant.point]);
    }
    std::ranges::sort(rows, {}, &Contestant::name);
    result_.comparisons = compare_all(rows, result_.method.tie_margin);
    heat_s = os::now_s() - start_s;
  }
}

// The searches take their steps in turn, so that a slow spell of the machine falls on them all.
void Loader::search_rates(const std::vector<size_t>& chosen, double budget_s) {
  const std::vector<Requirement> percentiles = required_percentiles(result_.method);
  std::vector<Entrant> entrants = start_all(chosen);
  std::map<size_t, std::pair<RateSearch, size_t>> searches;
  for (const Entrant& entrant : entrants) {
    const LoadPoint& point = points_[entrant.point];
    const double ceiling = point.items_per_s / static_cast<double>(point.batch);
    const double guess =
        predict_rate(capacity_.arrivals, calls_of(point), point.lanes, percentiles);
    searches.try_emplace(entrant.point,
                         RateSearch(percentiles, std::max(guess, ceiling / 4), ceiling),
                         capacity_.findings.size());
    capacity_.findings.push_back({.point = entrant.point});
  }
  const double each_s = budget_s / static_cast<double>(std::max<size_t>(entrants.size(), 1));
  for (uint64_t step = 0; !entrants.empty(); ++step) {
    random_.shuffle(entrants);
    std::erase_if(entrants, [&](const Entrant& entrant) {
      RateSearch& search = searches.at(entrant.point).first;
      const RateOrder order = search.next().value();
      report("trying " + rate_text(order.rate), points_[entrant.point]);
      const bool ran = attempt({entrant.point}, [&] {
        search.record(
            run_trial(*entrant.rig, points_[entrant.point],
                      {order.rate, order.time_share * each_s, result_.method.seed + step}));
      });
      RateFinding& finding = capacity_.findings[searches.at(entrant.point).second];
      finding = ran ? search.finding() : RateFinding();
      finding.point = entrant.point;
      return !ran || !search.next();
    });
  }
}

}  // namespace runoff
