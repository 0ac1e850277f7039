// What /metrics tells Prometheus.
#pragma once

#include "serve/dispatcher.h"

namespace runoff::serve {

// Safe to use from any thread.
class Metrics {
 public:
  explicit Metrics(const std::string& model);

  void count_reply(int status);
  void count_answer(const Outcome& outcome, int64_t whole_ns);
  std::string render(const DispatchState& state, size_t connections) const;

 private:
  struct Histogram {
    const char* name;
    const char* help;
    std::span<const double> bounds;
    // One for each bound, and one for the rest.
    std::vector<int64_t> counts = std::vector<int64_t>(bounds.size() + 1);
    double sum = 0;

    void add(double value);
  };

  std::string render(const Histogram& histogram) const;

  std::string label_;
  mutable std::mutex mutex_;
  std::map<int, int64_t> replies_ = {{200, 0}, {503, 0}};
  Histogram request_;
  Histogram queue_;
  Histogram model_;
  Histogram batch_;
};

}  // namespace runoff::serve
