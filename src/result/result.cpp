#include "result/result.h"

#include <algorithm>

#include "base/sha256.h"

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

std::string interval_text(const Comparison& pair) {
  if (!pair.low || !pair.high) {
    return "one round, so no interval";
  }
  if (*pair.high > 100 * *pair.low) {
    return "too few observations for a useful interval";
  }
  return text("{}95% interval {:.2f} to {:.2f}", pair.over_rounds ? "weaker " : "", *pair.low,
              *pair.high);
}

std::string pairs_text(const std::map<std::string, std::string>& pairs) {
  std::vector<std::string> parts;
  parts.reserve(pairs.size());
  for (const auto& [key, value] : pairs) {
    parts.push_back(text("{}={}", key, value));
  }
  return join(parts, ", ");
}

std::string WorkloadRecord::hash_text() const {
  std::string words = sha256.substr(0, shown_hash_digits);
  if (!data_sha256.empty()) {
    words += "+" + runoff::sha256(pairs_text(data_sha256)).substr(0, shown_hash_digits);
  }
  return words;
}

std::string WorkloadRecord::shapes_text() const {
  std::vector<std::string> shapes;
  shapes.reserve(inputs.size());
  for (const auto& input : inputs) {
    shapes.push_back(shape_text(input.second.shape));
  }
  return join(shapes, ", ") +
         (distinct_shapes > 1 ? " and " + counted(distinct_shapes - 1, "other shape") : "");
}

std::string WorkloadRecord::origin_text() const {
  return synthetic_inputs ? "synthetic" : counted(samples, "real sample");
}

std::string Result::model_name() const {
  if (!suite.model.empty()) {
    return suite.model;
  }
  const std::string& model = workload.model;
  // Read on any system, so both kinds of separator count, and a drive's colon does not.
  const bool is_path = model.find(':', 2) == std::string::npos || contains(model, ".py:");
  return is_path && !model.starts_with("hf:") ? model.substr(model.find_last_of("/\\") + 1) : model;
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
