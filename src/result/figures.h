// What every kind of result says of a row and of its times.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace runoff {

enum class Status { ok, mismatch, inconclusive, failed, unavailable };

const char* status_name(Status status);

inline bool may_run(Status status) {
  return status == Status::ok || status == Status::inconclusive;
}

// A figure that a missed request decides is infinite.
struct Latency {
  double p50 = 0;
  double p95 = 0;
  double p99 = 0;
  double mean = 0;
  std::optional<double> stddev;  // Nothing from one sample.
  double min = 0;
  double max = 0;
  int64_t count = 0;
  // The percentiles that have too few samples, such as "p99".
  std::vector<std::string> too_few_for;
};

}  // namespace runoff
