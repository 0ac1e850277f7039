#include <algorithm>
#include <tuple>

#include "result/reading.h"

namespace runoff {
namespace {

constexpr double missed = std::numeric_limits<double>::infinity();

LoadPoint read_setup(const Fields& fields) {
  return {.name = fields.get<std::string>("name"),
          .batch = fields.get<int64_t>("batch", 1),
          .layout = {fields.get("instances", 1), fields.get("threads", 0),
                     fields.get("throughput_mode", false)},
          .concurrency = fields.get("concurrency", 1)};
}

// Only the generator's lag is told from the trials themselves.
LoadTrial read_lags(const Fields& trial) {
  return {.lag_ms = trial.get<std::vector<double>>("lag_ms")};
}

LoadPoint read_point(const Fields& fields) {
  LoadPoint point = read_setup(fields);
  point.status = read_status(fields);
  point.latency_ms = read_latency(fields, "latency_ms", missed);
  point.lag_ms = read_latency(fields, "lag_ms");
  fields.read("reason", point.reason);
  fields.read("throughput", point.items_per_s);
  fields.read("misses", point.misses);
  fields.read("keeps_up", point.keeps_up);
  fields.read("pareto", point.on_front);
  fields.read("in_finals", point.in_finals);
  fields.read("call_ms", point.call_ms);
  fields.read("back_to_back_ms", point.back_to_back_ms);
  fields.read("driven_by_messages", point.driven_by_messages);
  fields.read("messaging_ms", point.messaging_ms);
  fields.read("cold_start_ms", point.cold_start_ms);
  fields.read("peak_rss_mb", point.peak_rss_mb);
  std::ranges::transform(fields.objects("trials"), std::back_inserter(point.trials), read_lags);
  return point;
}

size_t find_point(const Fields& setup, const Capacity& capacity) {
  const LoadPoint wanted = read_setup(setup);
  const auto found = std::ranges::find_if(capacity.points, [&](const LoadPoint& point) {
    return std::tie(point.name, point.batch, point.layout, point.concurrency) ==
           std::tie(wanted.name, wanted.batch, wanted.layout, wanted.concurrency);
  });
  if (found == capacity.points.end()) {
    setup.refuse("name", "and its setup are not among the points");
  }
  return found - capacity.points.begin();
}

RateFinding read_finding(const Fields& fields, const Capacity& capacity) {
  RateFinding finding{.point = find_point(fields, capacity),
                      .latency_ms = read_latency(fields, "latency_ms", missed)};
  fields.read("rate", finding.rate);
  fields.read("confidence", finding.confidence);
  fields.read("failing_rate", finding.failing_rate);
  for (const Fields& step : fields.objects("steps")) {
    finding.steps.push_back({step.get("rate", 0.0), step.get("confirms", false), read_lags(step)});
  }
  return finding;
}

}  // namespace

void read_capacity(const Fields& document, Result& result) {
  const Fields fields = document.object("capacity");
  Capacity& capacity = result.capacity.emplace();
  fields.read("rate", capacity.rate);
  fields.read("timeout_ms", capacity.timeout_ms);
  capacity.arrivals =
      fields.get<std::string>("arrivals") == "even" ? Arrivals::even : Arrivals::poisson;
  for (const Fields& parity : fields.objects("parity")) {
    capacity.parity.push_back({parity.get<std::string>("name"), parity.get<int64_t>("batch", 1),
                               read_status(parity), parity.get<std::string>("reason"),
                               parity.get<std::optional<double>>("error")});
  }
  std::ranges::transform(fields.objects("points"), std::back_inserter(capacity.points), read_point);
  for (const Fields& search : fields.objects("searches")) {
    capacity.findings.push_back(read_finding(search, capacity));
  }
  capacity.searches_rate = !capacity.findings.empty();
  if (const Fields verdict = document.object("verdict"); verdict.has("setup")) {
    result.verdict.point = find_point(verdict.object("setup"), capacity);
  }
}

}  // namespace runoff
