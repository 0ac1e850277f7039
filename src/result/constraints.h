// What the winner must meet, and what decides among those who do: --require and --prefer.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace runoff {

enum class Measure { percentile, throughput, memory, cold_start, disk };

struct Requirement {
  Measure measure = Measure::percentile;
  // In milliseconds, items a second or megabytes. The least for throughput, and else the most.
  double limit = 0;
  // 0.99 for p99.
  double fraction = 0;
  std::string typed;

  // "p99", "cold start".
  std::string title() const;
  // An amount of this measure, with its unit.
  std::string amount_text(double amount) const;
};

// Throws InputError, with the forms that it takes.
Requirement parse_requirement(const std::string& typed);

enum class Preference { latency, throughput, cold_start, memory };

inline bool prefers_cost(Preference preference) {
  return preference == Preference::memory || preference == Preference::cold_start;
}

const char* preference_name(Preference preference);
Preference parse_preference(const std::string& typed);

// A requirement that a contestant does not meet.
struct Shortfall {
  std::string name;
  std::string requirement;
  // Nothing if it could not be measured.
  std::optional<double> measured;
  // "its p99 is 61.0 ms, not within 50.0 ms".
  std::string reason;
};

// "143/s".
std::string rate_text(double per_second);

}  // namespace runoff
