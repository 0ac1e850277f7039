#include "race/summary.h"

#include <algorithm>

#include "stats/descriptive.h"

namespace runoff {
namespace {

template <class Field>
double median_over(const std::vector<Heat>& heats, Field field) {
  std::vector<double> values(heats.size());
  std::ranges::transform(heats, values.begin(), field);
  return stats::median(values);
}

// `takes` is given the number of each sample's input, before it wraps round.
template <class Takes>
std::optional<Latency> pool(const Contestant& row, Boundary boundary, Takes takes) {
  std::vector<double> samples;
  for (const Heat& heat : row.heats) {
    const Rounds& rounds = heat.at(boundary);
    for (size_t round = 0; round < rounds.times_ms.size(); ++round) {
      for (size_t sample = 0; sample < rounds.times_ms[round].size(); ++sample) {
        if (takes(rounds.first_inputs[round] + sample)) {
          samples.push_back(rounds.times_ms[round][sample]);
        }
      }
    }
  }
  return summarise_samples(std::move(samples));
}

// Means, because only they add up.
Stages mean_stages(const std::vector<Heat>& heats) {
  Stages mean;
  double count = 0;
  for (const Heat& heat : heats) {
    for (const Stages& request : heat.stages) {
      ++count;
      for (const Stage& stage : all_stages) {
        mean.*stage.time_ms += (request.*stage.time_ms - mean.*stage.time_ms) / count;
      }
    }
  }
  return mean;
}

}  // namespace

std::optional<Latency> summarise_samples(std::vector<double> samples_ms) {
  if (samples_ms.empty()) {
    return std::nullopt;
  }
  std::ranges::sort(samples_ms);
  Latency latency{.p50 = stats::quantile(samples_ms, 0.50),
                  .p95 = stats::quantile(samples_ms, 0.95),
                  .p99 = stats::quantile(samples_ms, 0.99),
                  .mean = stats::mean(samples_ms),
                  .min = samples_ms.front(),
                  .max = samples_ms.back(),
                  .count = std::ssize(samples_ms)};
  if (samples_ms.size() > 1 && std::isfinite(latency.max)) {
    latency.stddev = stats::standard_deviation(samples_ms);
  }
  for (const int percentile : {50, 95, 99}) {
    if (latency.count < stats::samples_needed(percentile / 100.0)) {
      latency.too_few_for.push_back(text("p{}", percentile));
    }
  }
  return latency;
}

ColdStart median_cold_start(const std::vector<Heat>& heats) {
  return {median_over(heats, [](const Heat& heat) { return heat.cold_start.startup_ms; }),
          median_over(heats, [](const Heat& heat) { return heat.cold_start.load_ms; }),
          median_over(heats, [](const Heat& heat) { return heat.cold_start.first_call_ms; })};
}

ColdStart cold_start_of(const Contestant& row) {
  const ColdStart usual = median_cold_start(row.heats);
  ColdStart start = row.compiling_start.value_or(usual);
  start.first_call_ms = usual.first_call_ms;
  return start;
}

void summarise_heats(Contestant& row) {
  const auto all = [](size_t /*input*/) { return true; };
  row.latency_ms = pool(row, Boundary::model, all);
  if (!row.latency_ms) {
    return;
  }
  row.end_to_end_ms = pool(row, Boundary::end_to_end, all);
  row.stages_ms = mean_stages(row.heats);
  row.cold_start = cold_start_of(row);
  if (row.compiling_start) {
    row.cached_start_ms = median_cold_start(row.heats).total_ms();
  }
  if (std::ranges::all_of(row.heats,
                          [](const Heat& heat) { return heat.gpu && heat.gpu->memory_mb; })) {
    row.device_memory_mb =
        median_over(row.heats, [](const Heat& heat) { return *heat.gpu->memory_mb; });
  }
  row.peak_rss_mb = median_over(row.heats, &Heat::peak_rss_mb);
}

void summarise_shapes(Contestant& row, const std::vector<TimedSample>& timed) {
  // The smallest first.
  std::map<std::pair<int64_t, std::vector<Shape>>, ShapeFigures> figures;
  for (const TimedSample& sample : timed) {
    int64_t elements = 0;
    for (const Shape& shape : sample.shapes) {
      elements += element_count(shape);
    }
    figures[{elements, sample.shapes}].shapes = sample.shapes;
  }
  if (figures.size() < 2 || !row.latency_ms) {
    return;
  }
  for (auto& entry : figures) {
    ShapeFigures& one = entry.second;
    const auto has_shape = [&](size_t input) {
      return timed[input % timed.size()].shapes == one.shapes;
    };
    one.latency_ms = pool(row, Boundary::model, has_shape);
    one.end_to_end_ms = pool(row, Boundary::end_to_end, has_shape);
    row.by_shape.push_back(one);
  }
}

}  // namespace runoff
