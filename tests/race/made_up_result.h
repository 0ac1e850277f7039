// Results with chosen times, for the tests of what is said about them.
#pragma once

#include <algorithm>

#include "base/random.h"
#include "race/comparison.h"
#include "race/summary.h"
#include "race/verdict.h"

namespace runoff {

struct MadeUpRow {
  std::string name;
  double call_ms = 10;
  double noise = 0.001;
  double cold_start_ms = 100;
  double memory_mb = 100;
};

inline Result made_up_result(const std::vector<MadeUpRow>& rows) {
  Random random(1);
  Result result{.timed = true, .machine = {.cpu = "Some CPU", .logical_cpus = 2}};
  result.workload = {.model = "models/net.onnx", .precision = "fp32"};
  result.workload.inputs = {{"x", {DType::float32, {1, 3, 224, 224}}}};
  result.method = {.reference = "torch", .threads = 2, .tie_margin = 0.03, .elapsed_s = 20};
  for (const MadeUpRow& wanted : rows) {
    Contestant& row = result.contestants.emplace_back(
        Contestant{.name = wanted.name, .precision = "fp32", .threads = 2, .status = Status::ok});
    for (int heat = 0; heat < 12; ++heat) {
      const double call_ms = wanted.call_ms * std::exp(wanted.noise * random.normal());
      row.heats.push_back({.cold_start = {wanted.cold_start_ms, 0, 0},
                           .peak_rss_mb = wanted.memory_mb,
                           .model = {{std::vector<double>(10, call_ms)}, {0}}});
    }
  }
  return result;
}

inline Result concluded(Result result) {
  std::ranges::for_each(result.contestants, summarise_heats);
  result.comparisons = compare_all(result.contestants, result.method.tie_margin);
  result.verdict = decide(result);
  return result;
}

}  // namespace runoff
