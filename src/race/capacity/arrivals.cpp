#include "race/capacity/arrivals.h"

#include <algorithm>

#include "base/random.h"
#include "stats/descriptive.h"
#include "stats/tail.h"

namespace runoff {

std::vector<int64_t> arrival_times_ns(Arrivals kind, double rate, int64_t count, uint64_t seed) {
  Random random(seed);
  std::vector<double> instants = {0};
  for (int64_t request = 0; request < count; ++request) {
    const double gap = kind == Arrivals::even ? 1 : -std::log(1 - random.uniform());
    instants.push_back(instants.back() + gap);
  }
  const double scale = 1e9 * static_cast<double>(count) / rate / instants.back();
  std::vector<int64_t> times_ns(count);
  for (int64_t request = 0; request < count; ++request) {
    times_ns[request] = std::llround(instants[request] * scale);
  }
  return times_ns;
}

std::vector<double> simulate_queue(std::span<const int64_t> arrivals_ns,
                                   std::span<const double> calls_ms, int lanes) {
  std::vector<double> free_ms(lanes);
  std::vector<double> latencies_ms;
  for (const int64_t arrival_ns : arrivals_ns) {
    const double due_ms = static_cast<double>(arrival_ns) / 1e6;
    double& end_ms = *std::ranges::min_element(free_ms);
    end_ms = std::max(end_ms, due_ms) + calls_ms[latencies_ms.size() % calls_ms.size()];
    latencies_ms.push_back(end_ms - due_ms);
  }
  return latencies_ms;
}

double predict_rate(Arrivals kind, std::span<const double> calls_ms, int lanes,
                    std::span<const Requirement> percentiles) {
  constexpr int64_t requests = 5000;
  constexpr int halvings = 8;
  double low = 0;
  double high = 1e3 * lanes / stats::mean(calls_ms);
  for (int halving = 0; halving < halvings; ++halving) {
    const double rate = (low + high) / 2;
    const std::vector<double> latencies_ms =
        simulate_queue(arrival_times_ns(kind, rate, requests, 0), calls_ms, lanes);
    const bool holds = std::ranges::all_of(percentiles, [&](const Requirement& percentile) {
      return stats::share_above(latencies_ms, percentile.limit) <= 1 - percentile.fraction;
    });
    (holds ? low : high) = rate;
  }
  return low;
}

}  // namespace runoff
