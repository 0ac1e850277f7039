#include "runtimes/openvino_profile.h"

#include <algorithm>
#include <set>

namespace runoff::ov {
namespace {

// Rounding costs a window up to counter_windows + 1 microseconds. Where the mean step is shorter
// than this, all calls form one window, which is good to about one.
constexpr int64_t least_windowed_step_ns = 30'000;

bool computes(const Counter& counter) {
  static const std::set<std::string> idle = {"Parameter", "Result", "Constant",
                                             "Const",     "Input",  "Output"};
  return !idle.contains(counter.type);
}

std::string onnx_type(const std::string& type) {
  static const std::map<std::string, std::string> types = {
      {"AvgPool", "AveragePool"},
      {"Clamp", "Clip"},
      {"Convert", "Cast"},
      {"Convolution", "Conv"},
      {"ConvolutionBackpropData", "ConvTranspose"},
      {"Divide", "Div"},
      {"FullyConnected", "MatMul"},
      {"GroupConvolution", "Conv"},
      {"GroupConvolutionBackpropData", "ConvTranspose"},
      {"Interpolate", "Resize"},
      {"Multiply", "Mul"},
      {"Select", "Where"},
      {"StridedSlice", "Slice"},
      {"Subtract", "Sub"},
      {"VariadicSplit", "Split"}};
  const auto found = types.find(type);
  return found == types.end() ? type : found->second;
}

// Returns the place of each step among the counters.
std::vector<size_t> list_steps(const std::vector<Counter>& counters,
                               std::vector<RecordedStep>& steps) {
  std::vector<size_t> places;
  for (size_t index = 0; index < counters.size(); ++index) {
    const Counter& counter = counters[index];
    if (!computes(counter)) {
      continue;
    }
    const bool is_fused = counter.kernel == "undef" && counter.mean_us == 0 && !steps.empty();
    if (!is_fused) {
      places.push_back(index);
      steps.push_back({.name = counter.name,
                       .type = counter.type,
                       .op_type = onnx_type(counter.type),
                       .inserted = counter.type == "Reorder"});
    }
    if (!steps.back().inserted) {
      steps.back().nodes.push_back(counter.name);
    }
  }
  return places;
}

RecordedSample sample_between(const Reading& before, const Reading& after,
                              const std::vector<size_t>& places) {
  if (before.counters.size() != after.counters.size() || after.calls <= before.calls) {
    throw Error("OpenVINO's counters changed from one call to the next");
  }
  RecordedSample sample{.calls = after.calls - before.calls};
  sample.call_ns = (after.spent_ns - before.spent_ns) / sample.calls;
  for (const size_t place : places) {
    const int64_t total_us = after.counters.at(place).mean_us * after.calls -
                             before.counters.at(place).mean_us * before.calls;
    sample.times_ns.push_back(std::max<int64_t>(0, total_us * 1000 / sample.calls));
  }
  return sample;
}

}  // namespace

Recording recording_between(const std::vector<Reading>& readings) {
  Recording recording;
  const std::vector<size_t> places = list_steps(readings.back().counters, recording.steps);
  const RecordedSample whole = sample_between(readings.front(), readings.back(), places);
  if (whole.call_ns < least_windowed_step_ns * std::ssize(places)) {
    recording.samples = {whole};
    return recording;
  }
  for (size_t index = 1; index < readings.size(); ++index) {
    recording.samples.push_back(sample_between(readings[index - 1], readings[index], places));
  }
  return recording;
}

Placement placement_of(const std::vector<Counter>& counters, const std::string& device) {
  Placement placement;
  for (const Counter& counter : counters) {
    if (computes(counter)) {
      ++placement.nodes[device][onnx_type(counter.type)];
    }
  }
  return placement;
}

}  // namespace runoff::ov
