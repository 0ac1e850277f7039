#include "race/race.h"

#include <algorithm>

#include "race/cautions.h"
#include "race/comparison.h"
#include "race/contest.h"
#include "race/summary.h"
#include "race/verdict.h"

namespace runoff {
namespace {

void summarise(Result& result) {
  std::vector<Contestant>& rows = result.contestants;
  for (Contestant& row : rows) {
    summarise_heats(row);
    summarise_shapes(row, result.workload.timed_samples);
  }
  const MethodRecord& method = result.method;
  result.comparisons =
      compare_all(rows, method.tie_margin, method.boundary, method.compares_means());
  if (std::ranges::any_of(rows, [](const Contestant& row) { return !!row.end_to_end_ms; })) {
    result.other_comparisons =
        compare_all(rows, method.tie_margin, other_than(method.boundary), method.compares_means());
  }
}

}  // namespace

Result run_race(const RaceOptions& options, Progress& progress) {
  Subject subject = prepare_subject(options.subject, build_environment(options), progress);
  const std::vector<RuntimeSpec> specs = contestant_specs(options, subject.files);
  Contest contest(options, specs, std::move(subject), progress);
  Result& result = contest.result();
  const LoadWatch watch;
  try {
    contest.check();
    if (options.timing) {
      contest.find_placements();
      contest.time();
    }
  } catch (const Interrupted&) {
    result.partial = true;
  }
  contest.dismiss_workers();
  watch.record(result);

  summarise(result);
  if (options.timing) {
    std::ranges::copy(timing_cautions(result), std::back_inserter(result.warnings));
  }
  result.verdict = decide(result);
  if (options.afterwards) {
    options.afterwards({specs, contest.field(), result});
  }
  return std::move(result);
}

}  // namespace runoff
