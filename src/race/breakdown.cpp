#include "race/breakdown.h"

#include <algorithm>

#include "race/attribution.h"
#include "stats/descriptive.h"

namespace runoff {
namespace {

double milliseconds(int64_t time_ns) {
  return static_cast<double>(time_ns) / 1e6;
}

template <class TimeOf>
double median_ms(const std::vector<RecordedSample>& samples, TimeOf time_of) {
  std::vector<double> times_ms;
  times_ms.reserve(samples.size());
  for (const RecordedSample& sample : samples) {
    times_ms.push_back(milliseconds(time_of(sample)));
  }
  return stats::median(times_ms);
}

// Medians of start times would overlap, so the trace shows one sample that really happened.
const RecordedSample& middle_sample(const std::vector<RecordedSample>& samples) {
  std::vector<const RecordedSample*> sorted;
  sorted.reserve(samples.size());
  for (const RecordedSample& sample : samples) {
    sorted.push_back(&sample);
  }
  std::ranges::stable_sort(sorted, {}, &RecordedSample::call_ns);
  return *sorted[(sorted.size() - 1) / 2];
}

void time_steps(const std::vector<RecordedSample>& samples, Breakdown& breakdown) {
  const RecordedSample& traced = middle_sample(samples);
  breakdown.traced_call_ms = milliseconds(traced.call_ns);
  breakdown.measured_starts = !traced.starts_ns.empty();
  double end_ms = 0;
  for (size_t index = 0; index < breakdown.steps.size(); ++index) {
    StepTime& step = breakdown.steps[index];
    step.time_ms =
        median_ms(samples, [&](const RecordedSample& sample) { return sample.times_ns[index]; });
    step.traced_ms = milliseconds(traced.times_ns[index]);
    step.traced_start_ms =
        breakdown.measured_starts ? milliseconds(traced.starts_ns[index]) : end_ms;
    end_ms += step.traced_ms;
  }
}

std::vector<OperatorTime> sum_by_operator(const Breakdown& breakdown) {
  std::map<std::pair<std::string, bool>, OperatorTime> sums;
  for (const NodeTime& node : breakdown.nodes) {
    OperatorTime& sum = sums[{node.op_type, false}];
    ++sum.nodes;
    // A node may lead a step that counts towards another type, such as the last of an attention.
    sum.fate = std::min(sum.fate, std::max(node.fate, Fate::fused));
  }
  for (const StepTime& step : breakdown.steps) {
    OperatorTime& sum = sums[{step.op_type, step.kind == StepKind::inserted}];
    ++sum.steps;
    sum.fate = Fate::timed;
    sum.time_ms += step.time_ms;
    for (const size_t node : step.nodes) {
      sum.has_fused = sum.has_fused || breakdown.nodes[node].op_type != step.op_type;
    }
  }
  std::vector<OperatorTime> operators;
  for (auto& [key, sum] : sums) {
    std::tie(sum.op_type, sum.inserted) = key;
    operators.push_back(sum);
  }
  std::ranges::stable_sort(operators, std::greater(), &OperatorTime::time_ms);
  return operators;
}

}  // namespace

Breakdown break_down(const Recording& recording, const Graph& graph) {
  const Graph none;
  Attribution attribution = attribute(recording.steps, recording.by_node ? graph : none);
  Breakdown breakdown{
      .samples = std::ssize(recording.samples),
      .call_ms =
          median_ms(recording.samples, [](const RecordedSample& sample) { return sample.call_ns; }),
      .steps = std::move(attribution.steps),
      .nodes = std::move(attribution.nodes)};
  for (const RecordedSample& sample : recording.samples) {
    breakdown.calls += sample.calls;
  }
  time_steps(recording.samples, breakdown);
  // Such as the reordering of weights, which happens once, at load.
  std::erase_if(breakdown.steps, [](const StepTime& step) {
    return step.nodes.empty() && step.time_ms == 0 && step.traced_ms == 0;
  });
  breakdown.unattributed_ms = breakdown.call_ms;
  for (const StepTime& step : breakdown.steps) {
    breakdown.unattributed_ms -= step.time_ms;
    if (step.kind == StepKind::node) {
      breakdown.nodes[step.nodes[0]].time_ms += step.time_ms;
    }
  }
  breakdown.operators = sum_by_operator(breakdown);
  return breakdown;
}

Placement placement_in(const Breakdown& breakdown) {
  Placement placement;
  for (const StepTime& step : breakdown.steps) {
    ++placement.nodes[step.device][step.op_type];
  }
  return placement;
}

}  // namespace runoff
