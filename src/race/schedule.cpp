#include "race/schedule.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <tuple>

#include "base/random.h"
#include "race/comparison.h"
#include "race/turns.h"
#include "race/warmup.h"
#include "stats/descriptive.h"

namespace runoff {
namespace {

// Fewer heats seldom decide anything.
constexpr int64_t wanted_heats = 12;
constexpr int64_t usual_rounds = 5;
// Short slices pair more closely in time, but lose more to the untimed call that starts each.
constexpr double quick_call_s = 0.0125;
constexpr double short_budget_s = 10;
constexpr double short_slice_s = 0.05;
constexpr double usual_slice_s = 0.1;
// A resumed worker needs this long to wake its threads and refill the caches.
constexpr double lead_in_s = 0.002;
// A call this long refills the caches in a negligible part of its time.
constexpr double cache_blind_call_s = 0.5;
// The clock's share of a sample is kept under this.
constexpr double most_overhead = 0.01;
// What the messages to a worker add to the wall time of a request.
constexpr double messaging_s = 2e-4;
// A row sits out only if it is this far behind, and its heats cost this much more than the
// leader's.
constexpr double clearly_beaten = 1.10;
constexpr double costly_factor = 2;
constexpr double costly_s = 1.5;

// Ends a heat in which the workers did not all fit their device.
struct Crowded {};

struct Lane {
  size_t row;
  std::unique_ptr<Runner> runner;
  Heat heat;
  double call_s = 0;
  double setup_s = 0;
  // All that it took of the last heat.
  double cost_s = 0;
};

class Scheduler {
 public:
  Scheduler(std::vector<Contestant>& rows, Track& track, const Schedule& schedule,
            Progress& progress)
      : rows_(rows),
        track_(track),
        schedule_(schedule),
        progress_(progress),
        random_(schedule.seed) {
    for (size_t row = 0; row < rows.size(); ++row) {
      if (rows[row].may_run()) {
        lanes_.push_back({row});
      }
    }
  }

  void run() {
    while (!lanes_.empty()) {
      try {
        takes_turns() ? run_heat_in_turns() : run_heat();
      } catch (const Crowded&) {
        finish_heat(0);
        continue;
      }
      ++heats_;
      if (lanes_.empty() ||
          (schedule_.runs ? heats_ == fixed_heats() : look_ends_race() || !heat_fits())) {
        return;
      }
    }
  }

 private:
  bool takes_turns() const { return std::ranges::any_of(rows_, &Contestant::takes_turns); }
  double left_s() { return schedule_.start_s + schedule_.budget_s - track_.now_s(); }
  double slice_s() const {
    const bool quick =
        std::ranges::all_of(lanes_, [](const Lane& lane) { return lane.call_s < quick_call_s; });
    return quick || schedule_.budget_s <= short_budget_s ? short_slice_s : usual_slice_s;
  }
  int64_t fixed_heats() const {
    const int64_t least = std::min<int64_t>(*schedule_.runs, least_heats);
    return std::clamp(*schedule_.runs / 10, least, wanted_heats);
  }

  template <class Cost>
  double sum_over_lanes(Cost cost) const {
    double total = 0;
    for (const Lane& lane : lanes_) {
      total += std::invoke(cost, lane);
    }
    return total;
  }

  double round_s() const {
    return sum_over_lanes([&](const Lane& lane) {
      const double timed_s = std::min(slice_s(), lane.call_s * max_samples_per_slice);
      return std::max(timed_s, lane.call_s * static_cast<double>(schedule_.group)) +
             lane.call_s * static_cast<double>(untimed_calls(lane)) +
             request_s(lane) * static_cast<double>(requests_per_slice() + untimed_requests(lane));
    });
  }

  double request_s(const Lane& lane) const {
    return schedule_.end_to_end ? lane.call_s + schedule_.processing_s + messaging_s : 0;
  }

  // The same for all, because requests differ more from each other than runtimes do.
  int64_t requests_per_slice() const {
    double slowest_s = 0;
    for (const Lane& lane : lanes_) {
      slowest_s = std::max(slowest_s, request_s(lane));
    }
    const int64_t count = slowest_s == 0 ? 1 : convert<int64_t>(slice_s() / slowest_s);
    return round_up(std::max<int64_t>(count, 1), schedule_.group);
  }

  static int64_t untimed_requests(const Lane& lane) {
    return lane.call_s >= cache_blind_call_s ? 0 : 1;
  }

  static int64_t untimed_calls(const Lane& lane) {
    return lane.call_s >= cache_blind_call_s ? 0
                                             : 1 + static_cast<int64_t>(lead_in_s / lane.call_s);
  }

  // A heat has one round at least. In turns it has the usual number, and the rounds of two rows lie
  // too far apart to stand in for heats.
  bool heat_fits() {
    const double rounds = takes_turns() ? usual_rounds : 1;
    return sum_over_lanes(&Lane::setup_s) + rounds * round_s() <= left_s() ||
           (takes_turns() && heats_ < static_cast<int64_t>(least_heats));
  }

  // Runs `work` for each lane in a new random order. A lane that fails leaves the race.
  template <class Work>
  void each_lane(Work work) {
    random_.shuffle(lanes_);
    for (Lane& lane : lanes_) {
      const double start_s = track_.now_s();
      try {
        work(lane);
      } catch (const Error& error) {
        if (start_taking_turns(rows_, lane.row, error)) {
          throw Crowded();
        }
        lane.runner.reset();
        rows_[lane.row].status = Status::failed;
        rows_[lane.row].reason = error.what();
        rows_[lane.row].heats.clear();
      }
      lane.cost_s += track_.now_s() - start_s;
    }
    std::erase_if(lanes_, [&](const Lane& lane) { return !rows_[lane.row].may_run(); });
  }

  void report(const std::string& activity) {
    std::optional<double> expected_s = std::max(left_s(), rounds_left_s_);
    if (schedule_.runs) {
      const auto heats_left = static_cast<double>(fixed_heats() - heats_ - 1);
      expected_s =
          heat_s_ == 0 ? std::nullopt : std::optional(heats_left * heat_s_ + rounds_left_s_);
    }
    progress_.step(text("heat {}: {}", heats_ + 1, activity), expected_s);
  }

  void start_worker(Lane& lane) {
    report("starting " + rows_[lane.row].name);
    lane.runner = track_.start(lane.row);
    lane.heat = {.mixed_shapes = schedule_.group > 1};
    lane.cost_s = 0;
    lane.runner->record(lane.heat);
    const double start_s = track_.now_s();
    lane.runner->resume();
    lane.call_s = warm_up(
        std::bind_front(&Runner::time, lane.runner.get()),
        {schedule_.warmup, std::max(1.0, schedule_.budget_s / 10), schedule_.group}, lane.heat);
    lane.runner->suspend();
    // From the record, because the first heat's workers were started before it.
    lane.setup_s = lane.heat.cold_start.total_ms() * 1e-3 + track_.now_s() - start_s;
    for (const double call_ms : lane.heat.other_first_calls_ms) {
      lane.setup_s += call_ms * 1e-3;
    }
    // A batch of calls would mix the shapes in one sample.
    if (!schedule_.runs && schedule_.group == 1) {
      lane.heat.calls_per_sample = 1 + static_cast<int64_t>(lane.heat.clock_overhead_ns * 1e-9 /
                                                            most_overhead / lane.call_s);
    }
  }

  int64_t rounds_within_budget() {
    const double setup_s = sum_over_lanes(&Lane::setup_s);
    const auto rounds_in = [&](double time_s) { return convert<int64_t>(time_s / round_s()); };
    // The last heat of a race with too few must supply the rounds that stand in for heats.
    if (heats_ + 1 < static_cast<int64_t>(least_heats) && left_s() < setup_s + 2 * round_s()) {
      return std::max({rounds_in(left_s()), schedule_.least_rounds - rounds_, int64_t{1}});
    }
    // Enough for the percentiles, as far as that leaves room for the wanted heats.
    double slowest_s = 0;
    for (const Lane& lane : lanes_) {
      slowest_s = std::max({slowest_s, lane.call_s, request_s(lane)});
    }
    const int64_t samples_per_slice = std::max<int64_t>(1, convert<int64_t>(slice_s() / slowest_s));
    const int64_t wanted = std::max(
        usual_rounds, divide_up(stats::samples_needed(0.99), wanted_heats * samples_per_slice));
    const auto heats_to_go = static_cast<double>(std::max<int64_t>(wanted_heats - heats_, 1));
    const int64_t affordable = rounds_in((left_s() + setup_s) / heats_to_go - setup_s);
    // Beside a costly start, a few rounds are nearly free.
    const int64_t cheap = std::min({usual_rounds, rounds_in(setup_s), rounds_in(left_s())});
    return std::max({std::min(wanted, affordable), cheap, int64_t{1}});
  }

  // Part `index` of `total`, when it is cut into `parts` as evenly as can be.
  static int64_t portion(int64_t total, int64_t parts, int64_t index) {
    return total / parts + (index < total % parts ? 1 : 0);
  }

  int64_t rounds_for_calls(int64_t calls) const {
    const double mean_call_s = sum_over_lanes(&Lane::call_s) / static_cast<double>(lanes_.size());
    const auto by_time = convert<int64_t>(static_cast<double>(calls) * mean_call_s / usual_slice_s);
    return std::min(calls,
                    std::max({by_time, usual_rounds, divide_up(calls, max_samples_per_slice)}));
  }

  // `calls` is 0 where the slice is bounded by time.
  void time_calls(Lane& lane, int64_t calls) const {
    SliceRequest request{.first = next_input_,
                         .untimed = untimed_calls(lane),
                         .min_samples = calls,
                         .max_samples = calls};
    if (calls == 0) {
      request.batch = lane.heat.calls_per_sample;
      request.group = request.min_samples = schedule_.group;
      request.max_samples = round_up(max_samples_per_slice, schedule_.group);
      request.duration_ns = static_cast<int64_t>(slice_s() * 1e9);
    }
    const SliceTimes times = lane.runner->time(request);
    lane.heat.model.first_inputs.push_back(next_input_);
    std::vector<double>& samples_ms = lane.heat.model.times_ms.emplace_back();
    lane.heat.timed_by_service = !times.model_ns.empty();
    for (const int64_t sample_ns : times.model_ns.empty() ? times.samples_ns : times.model_ns) {
      samples_ms.push_back(static_cast<double>(sample_ns) /
                           (1e6 * static_cast<double>(request.batch)));
    }
  }

  // The untimed request comes just before the first in rotation, so that none is served twice in a
  // row from warm caches.
  void time_requests(Lane& lane, int64_t count) const {
    if (untimed_requests(lane) > 0) {
      lane.runner->serve(next_request_ - 1);
    }
    lane.heat.end_to_end.first_inputs.push_back(next_request_);
    std::vector<double>& samples_ms = lane.heat.end_to_end.times_ms.emplace_back();
    for (int64_t request = 0; request < count; ++request) {
      lane.heat.stages.push_back(lane.runner->serve(next_request_ + request));
      samples_ms.push_back(lane.heat.stages.back().total());
    }
  }

  void run_slice(Lane& lane, int64_t calls, int64_t requests) const {
    lane.runner->resume();
    time_calls(lane, calls);
    if (schedule_.end_to_end) {
      time_requests(lane, requests);
    }
    lane.runner->suspend();
  }

  void count_round(int64_t calls, int64_t requests) {
    next_input_ += std::max<int64_t>(calls, 1);
    next_request_ += requests;
    ++rounds_;
  }

  void run_round(int64_t calls) {
    const int64_t requests = calls == 0 ? requests_per_slice() : calls;
    each_lane([&](Lane& lane) { run_slice(lane, calls, requests); });
    count_round(calls, requests);
  }

  // Each worker starts, runs the same rounds as the others, and ends before the next one starts.
  void run_heat_in_turns() {
    const int64_t calls = schedule_.runs ? portion(*schedule_.runs, fixed_heats(), heats_) : 0;
    const int64_t rounds = calls == 0 ? usual_rounds
                                      : std::max(std::min(calls, usual_rounds),
                                                 divide_up(calls, max_samples_per_slice));
    // Before the first heat, nobody's speed is known.
    const int64_t requests = heats_ == 0 ? schedule_.group : requests_per_slice();
    const std::tuple before{next_input_, next_request_, rounds_};
    each_lane([&](Lane& lane) {
      std::tie(next_input_, next_request_, rounds_) = before;
      start_worker(lane);
      for (int64_t round = 0; round < rounds; ++round) {
        const int64_t share = portion(calls, rounds, round);
        run_slice(lane, share, calls == 0 ? requests : share);
        count_round(share, calls == 0 ? requests : share);
      }
      lane.runner->record(lane.heat);
      lane.runner.reset();
    });
    for (Lane& lane : lanes_) {
      rows_[lane.row].heats.push_back(std::move(lane.heat));
    }
  }

  // Keeps the first `rounds` of each lane: all that everybody finished.
  void finish_heat(size_t rounds) {
    for (Lane& lane : lanes_) {
      if (rounds > 0 && rows_[lane.row].may_run()) {
        lane.runner->record(lane.heat);
        lane.heat.keep_rounds(rounds);
        rows_[lane.row].heats.push_back(std::move(lane.heat));
      }
      lane.runner.reset();
    }
  }

  void run_heat() {
    each_lane([&](Lane& lane) { start_worker(lane); });
    if (lanes_.empty()) {
      return;
    }
    const int64_t calls = schedule_.runs ? portion(*schedule_.runs, fixed_heats(), heats_) : 0;
    int64_t rounds = schedule_.runs ? rounds_for_calls(calls) : rounds_within_budget();
    const double rounds_s =
        schedule_.runs
            ? static_cast<double>(calls + rounds) *
                  sum_over_lanes([&](const Lane& lane) { return lane.call_s + request_s(lane); })
            : static_cast<double>(rounds) * round_s();
    heat_s_ = sum_over_lanes(&Lane::setup_s) + rounds_s;
    for (Lane& lane : lanes_) {
      lane.cost_s = lane.setup_s;
    }
    int64_t done = 0;
    try {
      for (; done < rounds && !lanes_.empty(); ++done) {
        rounds_left_s_ =
            rounds_s * static_cast<double>(rounds - done) / static_cast<double>(rounds);
        report(text("round {} of {}", done + 1, rounds));
        run_round(schedule_.runs ? portion(calls, rounds, done) : 0);
        // If no further heat will come, the rounds that are owed must be run in this one.
        if (!schedule_.runs && done + 1 == rounds && rounds_ < schedule_.least_rounds &&
            !heat_fits()) {
          ++rounds;
        }
      }
    } catch (const Interrupted&) {
      finish_heat(done);
      throw;
    }
    finish_heat(done);
  }

  static bool is_costly(const Lane& lane, double other_cost_s) {
    return lane.cost_s > std::max(costly_s, costly_factor * other_cost_s);
  }

  bool has_enough_samples(const Lane& lane) const {
    int64_t count = 0;
    for (const Heat& heat : rows_[lane.row].heats) {
      for (const std::vector<double>& round : heat.at(schedule_.boundary).times_ms) {
        count += std::ssize(round);
      }
    }
    return count >= stats::samples_needed(0.99);
  }

  // Only here do the times themselves steer the race. Whatever ends here keeps this look's share of
  // the error rate.
  bool look_ends_race() {
    const double share = look_share(heats_);
    // An early look can only let a row sit out. If none is costly enough, its share is saved.
    const double cheapest_s = std::ranges::min_element(lanes_, {}, &Lane::cost_s)->cost_s;
    const bool any_costly =
        std::ranges::any_of(lanes_, [&](const Lane& lane) { return is_costly(lane, cheapest_s); });
    if (share == 0 || (heats_ < wanted_heats && !any_costly)) {
      return false;
    }
    const auto set_shares = [&](double value) {
      for (const Lane& lane : lanes_) {
        rows_[lane.row].error_share = value;
      }
    };
    set_shares(share);
    std::vector<const Contestant*> contenders = candidates(rows_);
    std::erase_if(contenders, [&](const Contestant* row) { return !schedule_.may_win(*row); });
    bool settled = true;
    if (!contenders.empty()) {
      const std::vector<Comparison> comparisons =
          compare_all(rows_, schedule_.tie_margin, schedule_.boundary, schedule_.by_mean);
      const Contestant& leader = *by_speed(contenders, comparisons)[0];
      settled = std::ranges::none_of(contenders, [&](const Contestant* row) {
        return find_comparison(comparisons, row->name, leader.name).outcome == Outcome::undecided;
      });
      bench_beaten(leader, comparisons);
    }
    if (heats_ >= wanted_heats && settled &&
        std::ranges::all_of(lanes_, [&](const Lane& lane) { return has_enough_samples(lane); })) {
      return true;
    }
    spent_share_ += share;
    set_shares(1 - spent_share_);
    return false;
  }

  void bench_beaten(const Contestant& leader, const std::vector<Comparison>& comparisons) {
    const auto leading =
        std::ranges::find_if(lanes_, [&](const Lane& lane) { return &rows_[lane.row] == &leader; });
    if (leading == lanes_.end()) {
      return;
    }
    for (const Lane& lane : lanes_) {
      Contestant& row = rows_[lane.row];
      row.sat_out = is_costly(lane, leading->cost_s) &&
                    find_comparison(comparisons, row.name, leader.name).low > clearly_beaten;
    }
    std::erase_if(lanes_, [&](const Lane& lane) { return rows_[lane.row].sat_out; });
  }

  std::vector<Contestant>& rows_;
  Track& track_;
  const Schedule& schedule_;
  Progress& progress_;
  Random random_;
  std::vector<Lane> lanes_;
  int64_t heats_ = 0;
  int64_t rounds_ = 0;
  int64_t next_input_ = 0;
  int64_t next_request_ = 1;
  double spent_share_ = 0;
  // Estimates, for the progress line.
  double heat_s_ = 0;
  double rounds_left_s_ = 0;
};

}  // namespace

double look_share(int64_t heats) {
  // The first three only let rows sit out. Together with 12, 24, 48, ... they add up to a half.
  if (heats == 2 || heats == 4 || heats == 8) {
    return heats == 2 ? 0.1 : 0.05;
  }
  const bool doubled =
      heats % wanted_heats == 0 && std::has_single_bit(static_cast<uint64_t>(heats / wanted_heats));
  return doubled ? 0.15 * wanted_heats / static_cast<double>(heats) : 0;
}

void run_heats(std::vector<Contestant>& rows, Track& track, const Schedule& schedule,
               Progress& progress) {
  Scheduler(rows, track, schedule, progress).run();
}

}  // namespace runoff
