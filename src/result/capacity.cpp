#include "result/capacity.h"

#include <algorithm>

#include "result/json.h"

namespace runoff {
namespace {

// To the nanosecond, which is all that was measured, and half the digits.
Document times_json(std::vector<double> times_ms) {
  for (double& time_ms : times_ms) {
    time_ms = std::round(time_ms * 1e6) / 1e6;
  }
  return times_ms;
}

Document trial_json(const LoadTrial& trial) {
  return {{"answered_per_s", trial.answered_per_s},
          {"utilisation", trial.utilisation},
          {"misses", trial.misses()},
          {"latency_ms", times_json(trial.latency_ms)},
          {"call_ms", times_json(trial.call_ms)},
          {"lag_ms", times_json(trial.lag_ms)}};
}

Document point_json(const LoadPoint& point) {
  Document json = setup_json(point);
  json.update({{"status", status_name(point.status)},
               {"reason", point.reason},
               {"throughput", point.latency_ms ? Document(point.items_per_s) : Document()},
               {"latency_ms", latency_json(point.latency_ms)},
               {"misses", point.misses},
               {"keeps_up", point.keeps_up},
               {"pareto", point.on_front},
               {"in_finals", point.in_finals},
               {"lag_ms", latency_json(point.lag_ms)},
               {"call_ms", or_null(point.call_ms)},
               {"back_to_back_ms", or_null(point.back_to_back_ms)},
               {"driven_by_messages", point.driven_by_messages},
               {"messaging_ms", or_null(point.messaging_ms)},
               {"cold_start_ms", or_null(point.cold_start_ms)},
               {"peak_rss_mb", or_null(point.peak_rss_mb)},
               {"trials", Document::array()}});
  for (const LoadTrial& trial : point.trials) {
    json["trials"].push_back(trial_json(trial));
  }
  return json;
}

Document finding_json(const RateFinding& finding, const LoadPoint& point) {
  Document json = setup_json(point);
  json.update({{"rate", or_null(finding.rate)},
               {"confidence", finding.confidence},
               {"latency_ms", latency_json(finding.latency_ms)},
               {"failing_rate", or_null(finding.failing_rate)},
               {"steps", Document::array()}});
  for (const RateStep& step : finding.steps) {
    Document& entry = json["steps"].emplace_back();
    entry = {{"rate", step.rate}, {"confirms", step.confirms}};
    entry.update(trial_json(step.trial));
  }
  return json;
}

}  // namespace

int64_t LoadTrial::misses() const {
  return std::ranges::count_if(latency_ms, [](double time_ms) { return std::isinf(time_ms); });
}

std::string LoadPoint::setup_text() const {
  std::string words = text("batch {}", batch);
  if (layout.throughput_mode) {
    words += text(", throughput mode for {} on {}", counted(layout.instances, "caller"),
                  counted(layout.threads, "thread"));
  } else if (layout.threads > 0) {
    words += text(", {} of {}", counted(layout.instances, "instance"),
                  counted(layout.threads, "thread"));
  }
  return lanes == layout.instances && layout.threads > 0
             ? words
             : text("{}, {}", words, counted(lanes, "connection"));
}

Document setup_json(const LoadPoint& point) {
  const bool known = point.layout.threads > 0;
  return {{"name", point.name},
          {"batch", point.batch},
          {"concurrency", point.concurrency},
          {"instances", known ? Document(point.layout.instances) : Document()},
          {"threads", known ? Document(point.layout.threads) : Document()},
          {"throughput_mode", point.layout.throughput_mode}};
}

Document capacity_json(const Capacity& capacity) {
  Document json = {{"rate", or_null(capacity.rate)},
                   {"arrivals", capacity.arrivals == Arrivals::even ? "even" : "poisson"},
                   {"timeout_ms", capacity.timeout_ms},
                   {"parity", Document::array()},
                   {"points", Document::array()},
                   {"searches", Document::array()}};
  for (const BatchParity& parity : capacity.parity) {
    json["parity"].push_back({{"name", parity.name},
                              {"batch", parity.batch},
                              {"status", status_name(parity.status)},
                              {"reason", parity.reason},
                              {"error", or_null(parity.error)}});
  }
  for (const LoadPoint& point : capacity.points) {
    json["points"].push_back(point_json(point));
  }
  for (const RateFinding& finding : capacity.findings) {
    json["searches"].push_back(finding_json(finding, capacity.points[finding.point]));
  }
  return json;
}

}  // namespace runoff
