#include "serve/metrics.h"

#include <algorithm>
#include <array>

namespace runoff::serve {
namespace {

constexpr auto bounds_s = std::to_array<double>({0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005,
                                                 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10});
constexpr auto batch_bounds = std::to_array<double>({1, 2, 4, 8, 16, 32, 64});

std::string label_value(const std::string& name) {
  std::string escaped;
  for (const char letter : printable(name)) {
    escaped += letter == '\n'                    ? "\\n"
               : letter == '"' || letter == '\\' ? text("\\{}", letter)
                                                 : std::string(1, letter);
  }
  return escaped;
}

std::string preamble(const char* name, const char* type, const char* help) {
  return text("# HELP runoff_{0} {1}\n# TYPE runoff_{0} {2}\n", name, help, type);
}

}  // namespace

Metrics::Metrics(const std::string& model)
    : label_(text("model=\"{}\"", label_value(model))),
      request_{"request_duration_seconds", "From a request's last byte to its answer.", bounds_s},
      queue_{"queue_duration_seconds", "A request's wait for an instance.", bounds_s},
      model_{"model_duration_seconds", "The model's call that a request was part of.", bounds_s},
      batch_{"batch_requests", "The requests in the call that a request was part of.",
             batch_bounds} {}

void Metrics::Histogram::add(double value) {
  ++counts[std::ranges::lower_bound(bounds, value) - bounds.begin()];
  sum += value;
}

void Metrics::count_reply(int status) {
  const std::scoped_lock lock(mutex_);
  ++replies_[status];
}

void Metrics::count_answer(const Outcome& outcome, int64_t whole_ns) {
  const std::scoped_lock lock(mutex_);
  ++replies_[200];
  request_.add(static_cast<double>(whole_ns) * 1e-9);
  queue_.add(static_cast<double>(outcome.queue_ns) * 1e-9);
  model_.add(static_cast<double>(outcome.times.model_ns) * 1e-9);
  batch_.add(static_cast<double>(outcome.batched_requests));
}

std::string Metrics::render(const Histogram& histogram) const {
  std::string out = preamble(histogram.name, "histogram", histogram.help);
  int64_t count = 0;
  for (size_t index = 0; index < histogram.counts.size(); ++index) {
    count += histogram.counts[index];
    out +=
        text("runoff_{}_bucket{{{},le=\"{}\"}} {}\n", histogram.name, label_,
             index < histogram.bounds.size() ? text("{}", histogram.bounds[index]) : "+Inf", count);
  }
  return out + text("runoff_{0}_sum{{{1}}} {2}\nrunoff_{0}_count{{{1}}} {3}\n", histogram.name,
                    label_, histogram.sum, count);
}

std::string Metrics::render(const DispatchState& state, size_t connections) const {
  const std::scoped_lock lock(mutex_);
  std::string out =
      preamble("requests_total", "counter", "Inference requests, and any that were turned away.");
  for (const auto& [status, count] : replies_) {
    out += text("runoff_requests_total{{{},code=\"{}\"}} {}\n", label_, status, count);
  }
  for (const Histogram* histogram : {&request_, &queue_, &model_, &batch_}) {
    out += render(*histogram);
  }
  const auto add = [&](const char* name, const char* type, const char* help, auto value) {
    out += preamble(name, type, help) + text("runoff_{}{{{}}} {}\n", name, label_, value);
  };
  add("queue_length", "gauge", "Requests that wait for an instance.", state.waiting);
  add("instances_ready", "gauge", "Workers that have the model loaded.", state.ready_instances);
  add("worker_restarts_total", "counter", "Workers that died or hung.", state.restarts);
  add("connections", "gauge", "Open connections.", connections);
  return out;
}

}  // namespace runoff::serve
