#include "race/compare/gate.h"

#include <algorithm>

#include "race/compare/changes.h"

namespace runoff {
namespace {

// Memory must grow by both.
constexpr double memory_margin = 0.10;
constexpr double least_memory_growth_mb = 10;
constexpr double accuracy_margin = 0.01;

Check parity_check(const Contestant& before, const Contestant* after) {
  Check check{before.name, "parity", status_name(before.status),
              after == nullptr ? "missing" : status_name(after->status)};
  const auto rank = [](Status status) {
    return status == Status::ok ? 2 : may_run(status) ? 1 : 0;
  };
  const int now = after == nullptr ? 0 : rank(after->status);
  if (now != rank(before.status)) {
    check.grade = now < rank(before.status) ? Grade::regression : Grade::better;
    check.reason = after == nullptr ? "the new result lacks it" : after->reason;
  } else if (now == 0) {
    check.reason = "it did not pass before either";
  }
  return check;
}

void add_accuracy_check(const Contestant& before, const Contestant& after, ComparedPair& pair) {
  if (!before.agreement || !after.agreement || before.agreement->accuracy.empty() ||
      after.agreement->accuracy.empty() ||
      before.agreement->labelled != after.agreement->labelled) {
    return;
  }
  const double old_share = before.agreement->accuracy[0].value;
  const double new_share = after.agreement->accuracy[0].value;
  pair.checks.push_back(
      {before.name, "accuracy", text("{:.4f}", old_share), text("{:.4f}", new_share),
       new_share < old_share - accuracy_margin ? Grade::regression : Grade::same});
}

void add_placement_check(const Contestant& before, const Contestant& after, ComparedPair& pair) {
  if (!before.placement || !after.placement) {
    return;
  }
  const auto on_cpu = [](const Contestant& row) {
    return row.device == "cpu" ? 0 : row.placement->count_on("cpu");
  };
  const auto words = [&](const Contestant& row) {
    const int64_t nodes = row.placement->count();
    return on_cpu(row) == 0 ? text("{} on {}", nodes, row.device)
                            : text("{} of {} on cpu", on_cpu(row), nodes);
  };
  Check check{before.name, "placement", words(before), words(after)};
  if (on_cpu(after) > on_cpu(before) || (before.device != "cpu" && after.device == "cpu")) {
    check.grade = Grade::regression;
    check.reason = after.cpu_fallback();
  }
  pair.checks.push_back(check);
}

void add_memory_check(const Contestant& before, const Contestant& after, ComparedPair& pair) {
  if (!after.runs_here() || !(before.peak_rss_mb > 0 && after.peak_rss_mb > 0)) {
    return;
  }
  Check check{before.name, "memory", format_bytes(before.peak_rss_mb * 1e6),
              format_bytes(after.peak_rss_mb * 1e6)};
  check.ratio = after.peak_rss_mb / before.peak_rss_mb;
  check.margin = memory_margin;
  if (std::abs(after.peak_rss_mb - before.peak_rss_mb) > least_memory_growth_mb &&
      std::abs(*check.ratio - 1) > memory_margin) {
    check.grade = *check.ratio > 1 ? Grade::regression : Grade::better;
  }
  pair.checks.push_back(check);
}

void add_warnings_of(const Result& before, const Result& after, ComparedPair& pair) {
  for (const std::string& warning : before.warnings) {
    if (std::ranges::count(after.warnings, warning) == 0) {
      pair.warnings.push_back("Old: " + warning);
    }
  }
  for (const std::string& warning : after.warnings) {
    pair.warnings.push_back((std::ranges::count(before.warnings, warning) ? "" : "New: ") +
                            warning);
  }
}

}  // namespace

Boundary shared_boundary(const Result& before, const Result& after) {
  return std::min(before.method.boundary, after.method.boundary);
}

Check start_speed_check(const Contestant& before, const Contestant& after, Boundary boundary) {
  return {before.name, "speed", format_duration_ms(before.latency_at(boundary)->p50),
          format_duration_ms(after.latency_at(boundary)->p50)};
}

Grade grade_interval(const Check& check) {
  const double limit = 1 + *check.margin;
  if (*check.ratio > limit) {
    return check.low > 1 ? Grade::regression : Grade::suspect;
  }
  // It passes, but the interval could hide three times the margin.
  if (!check.high || *check.high > limit + 2 * *check.margin) {
    return Grade::suspect;
  }
  return *check.ratio < 1 / limit && *check.high < 1 ? Grade::better : Grade::same;
}

ComparedPair compare_results(const Result& before, const Result& after, const SpeedCheck& speed) {
  ComparedPair pair{text("{} on {}", after.model_name(), after.machine_name()),
                    list_changes(before, after)};
  const Boundary boundary = shared_boundary(before, after);
  bool any_ran = false;
  for (const Contestant& earlier : before.contestants) {
    const Contestant* row = find_contestant(after, earlier.name);
    if (earlier.status == Status::unavailable &&
        (row == nullptr || row->status == earlier.status)) {
      continue;
    }
    pair.checks.push_back(parity_check(earlier, row));
    if (row == nullptr || !row->may_run() || !earlier.may_run()) {
      continue;
    }
    any_ran = true;
    add_accuracy_check(earlier, *row, pair);
    add_placement_check(earlier, *row, pair);
    add_memory_check(earlier, *row, pair);
    if (earlier.latency_at(boundary) && row->latency_at(boundary)) {
      pair.checks.push_back(speed(earlier, *row));
    } else if (before.timed || after.timed) {
      pair.checks.push_back(
          {earlier.name, "speed", "-", "-", Grade::cannot_judge, "it was not timed in both"});
    }
  }
  if (!any_ran || before.partial || after.partial) {
    pair.checks.push_back({"all", "speed", "-", "-", Grade::cannot_judge,
                           any_ran ? "a race was interrupted" : "no contestant ran in both"});
  }
  add_warnings_of(before, after, pair);
  return pair;
}

}  // namespace runoff
