// Speed across two races, between which the machine itself has drifted.
#include <algorithm>
#include <set>

#include "race/compare/changes.h"
#include "race/compare/gate.h"
#include "stats/descriptive.h"

namespace runoff {
namespace {

// Within the wide margin, more than this is still worth a word.
constexpr double usual_drift = 0.10;

class DriftJudge {
 public:
  DriftJudge(const Result& before, const Result& after, std::optional<double> margin)
      : before_(before), after_(after), margin_(margin) {}

  Check judge(const Contestant& earlier, const Contestant& row) {
    Check check = start_speed_check(earlier, row, boundary_);
    if (before_.workload.shapes_text() != after_.workload.shapes_text()) {
      check.grade = Grade::cannot_judge;
      check.reason = "the inputs' shapes differ";
      return check;
    }
    const double plain = plain_ratio(row.name);
    apply_controls(row, check);
    if (check.controls.empty()) {
      check.ratio = plain;
      check.margin = margin_.value_or(wide_margin);
      check.grade = plain > 1 + *check.margin       ? Grade::regression
                    : plain > 1 + usual_drift       ? Grade::suspect
                    : plain * (1 + wide_margin) < 1 ? Grade::better
                                                    : Grade::same;
      notes_.insert(text(
          "Without an unchanged contestant as a control, speed has a wide margin of {:g}%, since "
          "times drift between runs. To see less, give compare the two models.",
          100 * *check.margin));
      return check;
    }
    check.margin = margin_.value_or(controlled_margin);
    check.grade = grade_interval(check);
    if (*check.ratio > 1 + std::max(wide_margin, *check.margin) && plain > 1 + wide_margin) {
      check.grade = Grade::regression;
    }
    // It has not changed and has not slowed, so the control gained.
    if (plain <= 1 && is_unchanged(before_, after_, row.name)) {
      check.grade = std::min(check.grade, Grade::same);
    }
    notes_.insert(text(
        "{}: the change in speed is relative to {}, which did not change. The margin is {:g}%.",
        row.name, list_in_words(check.controls), 100 * *check.margin));
    if (const double drift = plain / *check.ratio; drift > 1 + wide_margin) {
      check.grade = std::max(check.grade, Grade::suspect);
      warnings_.insert(
          text("The controls of {} are themselves {:.0f}% slower: the machine was busier, "
               "or something that the results do not record has changed.",
               row.name, 100 * (drift - 1)));
    }
    return check;
  }

  void add_remarks(ComparedPair& pair) const {
    if (!after_.created.empty() && before_.created == after_.created &&
        before_.command == after_.command && pair.changes.empty()) {
      pair.warnings.emplace_back("Old and new seem to be one and the same run.");
    } else if (pair.changes.empty()) {
      pair.notes.emplace_back("Nothing that the results record has changed.");
    }
    pair.notes.insert(pair.notes.end(), notes_.begin(), notes_.end());
    pair.warnings.insert(pair.warnings.begin(), warnings_.begin(), warnings_.end());
    if (!has_same_hardware(before_, after_)) {
      pair.warnings.emplace(pair.warnings.begin(),
                            "The hardware differs, so the times compare the machines too.");
    }
  }

 private:
  // A median over unlike calls would see the middle shape alone.
  double plain_ratio(const std::string& name) const {
    const Latency& old_ms = *find_contestant(before_, name)->latency_at(boundary_);
    const Latency& new_ms = *find_contestant(after_, name)->latency_at(boundary_);
    const bool by_mean = after_.workload.distinct_shapes > 1 && old_ms.mean > 0 && new_ms.mean > 0;
    return by_mean ? new_ms.mean / old_ms.mean : new_ms.p50 / old_ms.p50;
  }

  // Each race timed the row and its control in the same rounds, so their ratio holds no drift.
  void apply_controls(const Contestant& row, Check& check) const {
    std::vector<double> shifts;
    std::vector<double> spreads;
    for (const Contestant& control : after_.contestants) {
      const Contestant* earlier = find_contestant(before_, control.name);
      if (&control == &row || control.device != row.device || earlier == nullptr ||
          !earlier->latency_at(boundary_) || !control.latency_at(boundary_) ||
          !is_unchanged(before_, after_, control.name)) {
        continue;
      }
      const Comparison old_pair =
          find_comparison(before_.comparisons_at(boundary_), row.name, control.name);
      const Comparison new_pair =
          find_comparison(after_.comparisons_at(boundary_), row.name, control.name);
      if (old_pair.low && old_pair.high && new_pair.low && new_pair.high) {
        check.controls.push_back(control.name);
        shifts.push_back(std::log(new_pair.ratio / old_pair.ratio));
        spreads.push_back(std::hypot(std::log(*old_pair.high / *old_pair.low),
                                     std::log(*new_pair.high / *new_pair.low)) /
                          2);
      }
    }
    if (!shifts.empty()) {
      check.ratio = std::exp(stats::median(shifts));
      check.low = *check.ratio / std::exp(stats::median(spreads));
      check.high = *check.ratio * std::exp(stats::median(spreads));
    }
  }

  const Result& before_;
  const Result& after_;
  std::optional<double> margin_;
  Boundary boundary_ = shared_boundary(before_, after_);
  std::set<std::string> notes_;
  std::set<std::string> warnings_;
};

ComparedPair compare_races(const Result& before, const Result& after,
                           std::optional<double> margin) {
  DriftJudge judge(before, after, margin);
  ComparedPair pair = compare_results(before, after, std::bind_front(&DriftJudge::judge, &judge));
  judge.add_remarks(pair);
  return pair;
}

// On the same machine if there is such a race. CI's machines get a new name for every job.
const Result* counterpart_of(const Result& race, const std::vector<StoredResult>& own,
                             const std::vector<StoredResult>& others) {
  const auto races_in = [&](const std::vector<StoredResult>& results) {
    std::vector<const Result*> found;
    for (const StoredResult& stored : results) {
      if (stored.result.model_name() == race.model_name() &&
          stored.result.workload.shapes_text() == race.workload.shapes_text()) {
        found.push_back(&stored.result);
      }
    }
    return found;
  };
  std::vector<const Result*> found = races_in(others);
  if (found.size() > 1 || races_in(own).size() > 1) {
    std::erase_if(found,
                  [&](const Result* one) { return one->machine_name() != race.machine_name(); });
  }
  if (found.size() > 1) {
    throw InputError("there are {} new races of {} on {}; keep one", found.size(),
                     race.model_name(), race.machine_name());
  }
  return found.empty() ? nullptr : found[0];
}

}  // namespace

std::vector<ComparedPair> compare_stored(const std::vector<StoredResult>& before,
                                         const std::vector<StoredResult>& after,
                                         std::optional<double> margin) {
  for (const auto* results : {&before, &after}) {
    for (const StoredResult& stored : *results) {
      if (stored.profile || stored.result.capacity) {
        throw InputError(
            "{} is from `runoff {}`; compare takes the results of bench, check and suite",
            stored.file, stored.profile ? "profile" : "capacity");
      }
    }
  }
  if (before.size() == 1 && after.size() == 1) {
    return {compare_races(before[0].result, after[0].result, margin)};
  }
  std::vector<ComparedPair> pairs;
  for (const StoredResult& stored : before) {
    const Result& race = stored.result;
    const Result* later = counterpart_of(race, before, after);
    ComparedPair& pair = pairs.emplace_back();
    if (later != nullptr) {
      pair = compare_races(race, *later, margin);
    } else {
      pair.checks = {
          {"all", "speed", "-", "missing", Grade::cannot_judge, "no new result has this race"}};
    }
    pair.title =
        text("{} at {} on {}", race.model_name(), race.workload.shapes_text(), race.machine_name());
  }
  return pairs;
}

}  // namespace runoff
