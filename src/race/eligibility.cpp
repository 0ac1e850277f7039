#include "race/eligibility.h"

#include <algorithm>

#include "race/summary.h"
#include "stats/descriptive.h"

namespace runoff {
namespace {

std::string shortfall_reason(const Requirement& requirement, std::optional<double> measured) {
  const std::string title = requirement.title();
  if (!measured) {
    return text("its {} cannot be measured from here", title);
  }
  if (std::isinf(*measured)) {
    return text("too many requests were missed for it to have a {}", title);
  }
  const std::string amount = requirement.amount_text(*measured);
  const std::string limit = requirement.amount_text(requirement.limit);
  return text("its {} is {}{} {}", title, amount == limit ? "just " : amount + ", ",
              requirement.measure == Measure::throughput ? "under" : "over", limit);
}

}  // namespace

std::optional<double> Figures::amount(const Requirement& requirement) const {
  switch (requirement.measure) {
    case Measure::percentile:
      return sorted_ms.empty() ? std::nullopt
                               : std::optional(stats::quantile(sorted_ms, requirement.fraction));
    case Measure::throughput:
      return items_per_s;
    case Measure::memory:
      return memory_mb;
    case Measure::cold_start:
      return cold_start_ms;
    default:
      return disk_mb;
  }
}

double Figures::cost(Preference preference) const {
  return (preference == Preference::memory ? memory_mb : cold_start_ms).value_or(INFINITY);
}

Figures figures_of(const Contestant& row, const Result& result) {
  Figures figures;
  std::vector<double> peaks_mb;
  for (const Heat& heat : row.heats) {
    for (const std::vector<double>& round : heat.at(result.method.boundary).times_ms) {
      figures.sorted_ms.insert(figures.sorted_ms.end(), round.begin(), round.end());
    }
    peaks_mb.push_back(heat.peak_rss_mb);
  }
  if (figures.sorted_ms.empty()) {
    return figures;
  }
  std::ranges::sort(figures.sorted_ms);
  figures.items_per_s =
      1e3 * static_cast<double>(result.workload.batch) / stats::mean(figures.sorted_ms);
  if (row.runs_here()) {
    figures.memory_mb = stats::median(peaks_mb);
    figures.cold_start_ms = cold_start_of(row).total_ms();
    figures.disk_mb = row.disk_mb;
  }
  return figures;
}

std::vector<Shortfall> find_shortfalls(const std::string& name, const Figures& figures,
                                       std::span<const Requirement> requirements) {
  std::vector<Shortfall> shortfalls;
  for (const Requirement& requirement : requirements) {
    const std::optional<double> measured = figures.amount(requirement);
    const bool is_floor = requirement.measure == Measure::throughput;
    if (!measured || (is_floor ? *measured < requirement.limit : *measured > requirement.limit)) {
      shortfalls.push_back(
          {name, requirement.typed, measured, shortfall_reason(requirement, measured)});
    }
  }
  return shortfalls;
}

std::vector<std::string> shortfall_sentences(const std::vector<Shortfall>& shortfalls) {
  std::vector<std::string> sentences;
  for (size_t index = 0; index < shortfalls.size(); ++index) {
    const Shortfall& shortfall = shortfalls[index];
    if (index > 0 && shortfalls[index - 1].name == shortfall.name) {
      sentences.back().insert(sentences.back().size() - 1, "; " + shortfall.reason);
    } else {
      sentences.push_back(text("{} is ruled out: {}.", shortfall.name, shortfall.reason));
    }
  }
  return sentences;
}

std::vector<std::string> doubt_sentences(const std::string& name, const Figures& figures,
                                         std::span<const Requirement> requirements,
                                         const std::string& cure) {
  std::vector<std::string> sentences;
  const int64_t count = std::ssize(figures.sorted_ms);
  for (const Requirement& requirement : requirements) {
    if (requirement.measure == Measure::percentile &&
        count < stats::samples_needed(requirement.fraction)) {
      sentences.push_back(text(
          "The {} of {} is unproven: it has {} of the {} samples needed; "
          "raise {}.",
          requirement.title(), name, count, stats::samples_needed(requirement.fraction), cure));
    }
  }
  return sentences;
}

}  // namespace runoff
