#include "result/result.h"

#include <algorithm>

namespace runoff {

const char* boundary_name(Boundary boundary) {
  return boundary == Boundary::model ? "model" : "end-to-end";
}

const char* status_name(Status status) {
  static constexpr std::array names{"ok", "mismatch", "inconclusive", "failed", "unavailable"};
  return names.at(static_cast<size_t>(status));
}

const char* outcome_name(Outcome outcome) {
  static constexpr std::array names{"faster", "slower", "tie", "undecided"};
  return names.at(static_cast<size_t>(outcome));
}

void Heat::keep_rounds(size_t count) {
  for (Rounds* rounds : {&model, &end_to_end}) {
    rounds->times_ms.resize(std::min(count, rounds->times_ms.size()));
    rounds->first_inputs.resize(rounds->times_ms.size());
  }
  size_t requests = 0;
  for (const std::vector<double>& round : end_to_end.times_ms) {
    requests += round.size();
  }
  stages.resize(requests);
}

std::string Contestant::cpu_fallback() const {
  constexpr size_t most_named = 6;
  if (device == "cpu" || !placement || placement->count_on("cpu") == 0) {
    return {};
  }
  const auto& on_cpu = placement->nodes.at("cpu");
  std::vector<std::pair<std::string, int64_t>> types(on_cpu.begin(), on_cpu.end());
  std::ranges::stable_sort(types, {}, [](const auto& type) { return -type.second; });
  std::vector<std::string> listed;
  for (size_t index = 0; index < std::min(types.size(), most_named); ++index) {
    listed.push_back(text("{} {}", types[index].second, one_line(types[index].first, 40)));
  }
  if (types.size() > most_named) {
    listed.push_back(counted(static_cast<int64_t>(types.size() - most_named), "other type"));
  }
  return text("{} of {} ran on the CPU, not on {}: {}", placement->count_on("cpu"),
              counted(placement->count(), "node"), device, list_in_words(listed));
}

Comparison Comparison::reversed() const {
  Comparison other = *this;
  std::swap(other.a, other.b);
  other.ratio = 1 / ratio;
  if (low && high) {
    other.low = 1 / *high;
    other.high = 1 / *low;
  }
  if (outcome == Outcome::faster || outcome == Outcome::slower) {
    other.outcome = outcome == Outcome::faster ? Outcome::slower : Outcome::faster;
  }
  return other;
}

Comparison find_comparison(const std::vector<Comparison>& comparisons, const std::string& a,
                           const std::string& b) {
  for (const Comparison& comparison : comparisons) {
    if (comparison.a == a && comparison.b == b) {
      return comparison;
    }
    if (comparison.a == b && comparison.b == a) {
      return comparison.reversed();
    }
  }
  if (a != b) {
    throw Error("{} and {} were not compared", a, b);
  }
  return {.a = a, .b = b, .outcome = Outcome::tie};
}

std::vector<const Contestant*> by_speed(std::vector<const Contestant*> rows,
                                        const std::vector<Comparison>& comparisons) {
  std::ranges::stable_sort(rows, {}, [&, all = rows](const Contestant* row) {
    double worst = 0;
    for (const Contestant* other : all) {
      worst = std::max(worst, find_comparison(comparisons, row->name, other->name).ratio);
    }
    return worst;
  });
  return rows;
}

}  // namespace runoff
