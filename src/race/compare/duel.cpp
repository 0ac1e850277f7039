#include "race/compare/duel.h"

#include <algorithm>

#include "race/cautions.h"
#include "race/compare/gate.h"
#include "race/comparison.h"
#include "race/contest.h"
#include "race/summary.h"

namespace runoff {
namespace {

constexpr int64_t least_duel_rounds = 5;

// One contestant, with the old model as row 0 and the new one as row 1.
class TwinTrack : public Track {
 public:
  TwinTrack(Contest& before, Contest& after, size_t row)
      : tracks_{before.track(), after.track()}, row_(row) {}

  double now_s() override { return os::now_s(); }
  std::unique_ptr<Runner> start(size_t side) override { return tracks_.at(side)->start(row_); }

 private:
  std::array<std::unique_ptr<Track>, 2> tracks_;
  size_t row_;
};

Schedule shared_schedule(Contest& before, Contest& after) {
  const Schedule earlier = before.schedule();
  Schedule schedule = after.schedule();
  schedule.group = std::max(schedule.group, earlier.group);
  schedule.boundary = shared_boundary(before.result(), after.result());
  // Past the budget if need be, since a gate without an interval tells little.
  schedule.least_rounds = least_duel_rounds;
  schedule.end_to_end = schedule.boundary == Boundary::end_to_end;
  return schedule;
}

// Each contestant has a race of its own, so that no other's lead ends it.
void time_pairs(Contest& before, Contest& after, Progress& progress) {
  std::vector<Contestant>& old_rows = before.result().contestants;
  std::vector<Contestant>& new_rows = after.result().contestants;
  std::vector<size_t> running;
  for (size_t row = 0; row < old_rows.size(); ++row) {
    if (old_rows[row].may_run() && new_rows[row].may_run()) {
      running.push_back(row);
    }
  }
  Schedule schedule = shared_schedule(before, after);
  schedule.budget_s /= static_cast<double>(std::max<size_t>(running.size(), 1));
  for (const size_t row : running) {
    const std::string name = old_rows[row].name;
    std::vector<Contestant> twins = {old_rows[row], new_rows[row]};
    twins[0].name += ", old";
    twins[1].name += ", new";
    TwinTrack track(before, after, row);
    schedule.start_s = os::now_s();
    run_heats(twins, track, schedule, progress);
    for (Contestant& twin : twins) {
      twin.name = name;
      summarise_heats(twin);
    }
    old_rows[row] = twins[0];
    new_rows[row] = twins[1];
  }
}

// The new model races as a row of the old one, and so is held against the old one's reference.
Check outputs_check(const DuelOptions& options, RuntimeSpec spec, Progress& progress) {
  RaceOptions race = options.race;
  race.timing = false;
  race.parity.reference.clear();
  spec.model = options.new_model;
  Check check{spec.name, "outputs", "-", "differ"};
  try {
    Contest contest(race, {spec},
                    prepare_subject(race.subject, build_environment({spec}), progress), progress);
    contest.check();
    const Contestant& row = contest.result().contestants[0];
    if (row.status == Status::ok) {
      check.after = "the same";
      return check;
    }
    check.after = row.status == Status::mismatch ? check.after : "unknown";
    check.reason = row.reason;
  } catch (const Error& error) {
    check.after = "unknown";
    check.reason = error.what();
  }
  check.grade = !options.same_outputs     ? Grade::suspect
                : check.after == "differ" ? Grade::regression
                                          : Grade::cannot_judge;
  return check;
}

// One that ran both models, and if possible not `native`, which is never its own judge.
std::optional<RuntimeSpec> witness_of(const std::vector<RuntimeSpec>& specs, const Result& before,
                                      const Result& after) {
  std::optional<RuntimeSpec> witness;
  for (size_t row = 0; row < specs.size(); ++row) {
    if (before.contestants[row].may_run() && after.contestants[row].may_run() &&
        specs[row].model.empty() && specs[row].url.empty() &&
        (!witness || witness->runtime == "native")) {
      witness = specs[row];
    }
  }
  return witness;
}

}  // namespace

ComparedPair run_duel(const DuelOptions& options, Progress& progress) {
  RaceOptions new_race = options.race;
  new_race.subject.model = options.new_model;
  const auto subject_of = [&](const RaceOptions& race) {
    return prepare_subject(race.subject, build_environment(race), progress);
  };
  Subject old_subject = subject_of(options.race);
  const std::vector<RuntimeSpec> specs = contestant_specs(options.race, old_subject.files);
  Contest before(options.race, specs, std::move(old_subject), progress);
  Contest after(new_race, specs, subject_of(new_race), progress);
  const LoadWatch watch;
  for (Contest* contest : {&before, &after}) {
    contest->check();
    contest->find_placements();
    // Every heat of the duel starts fresh workers on both sides.
    contest->dismiss_workers();
  }
  time_pairs(before, after, progress);
  Result& result = after.result();
  watch.record(result);

  const Boundary boundary = shared_boundary(before.result(), result);
  const auto timed = static_cast<double>(std::ranges::count_if(
      result.contestants, [](const Contestant& row) { return row.latency_ms.has_value(); }));
  const double margin = options.margin.value_or(live_margin);
  const auto speed = [&](const Contestant& earlier, const Contestant& row) {
    const double alpha = race_error_rate / timed * std::min(earlier.error_share, row.error_share);
    const Comparison pair =
        compare_pair(row, earlier, alpha, options.race.tie_margin, boundary, false);
    Check check = start_speed_check(earlier, row, boundary);
    check.ratio = pair.ratio;
    check.low = pair.low;
    check.high = pair.high;
    check.margin = margin;
    check.grade = grade_interval(check);
    if (pair.ratio > 1 + std::max(wide_margin, margin)) {
      check.grade = Grade::regression;
    } else if (!pair.low) {
      check.grade = Grade::cannot_judge;
    }
    check.reason = check.grade == Grade::suspect || check.grade == Grade::cannot_judge
                       ? "too noisy to tell; raise --time"
                       : "";
    return check;
  };
  ComparedPair pair = compare_results(before.result(), result, speed);
  pair.notes.push_back(
      text("Speed is from paired rounds, with 95% intervals. The margin is {:g}%.", 100 * margin));
  std::ranges::copy(load_cautions(result.machine, result.disturbance),
                    std::back_inserter(pair.warnings));
  if (before.result().workload.shapes_text() != result.workload.shapes_text()) {
    pair.checks.push_back({"all", "shapes", before.result().workload.shapes_text(),
                           result.workload.shapes_text(), Grade::suspect,
                           "the two models did unlike work"});
  }
  const auto witness = witness_of(specs, before.result(), result);
  if (witness && before.result().workload.hash_text() != result.workload.hash_text()) {
    pair.checks.push_back(outputs_check(options, *witness, progress));
  }
  return pair;
}

}  // namespace runoff
