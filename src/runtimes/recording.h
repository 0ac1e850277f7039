// What a runtime's profiler saw. docs/protocol.md explains the fields, under `profile`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/file.h"

namespace runoff {

// Steps times samples. It keeps a recording within one message.
inline constexpr int64_t max_recorded_times = 250'000;

struct ProfileRequest {
  int64_t warmup = 0;
  int64_t min_calls = 1;
  int64_t max_calls = 1;
  int64_t duration_ns = 0;
  // For the profiler's own files.
  Path folder;

  bool is_met(int64_t calls, int64_t spent_ns) const {
    return calls >= max_calls || (calls >= min_calls && spent_ns >= duration_ns);
  }
};

// A piece of work that the runtime times as one. No step lies inside another.
struct RecordedStep {
  // In the runtime's own words.
  std::string name;
  std::string type;
  // ONNX's name for the type, if that is another.
  std::string op_type;
  std::string device = "cpu";
  // Nodes of the model that it is known to compute: by their names, and by their outputs.
  std::vector<std::string> nodes;
  std::vector<std::string> outputs;
  // The runtime added it, and it computes no node.
  bool inserted = false;
  // It also computes elementwise nodes that follow those listed.
  bool open_ended = false;

  const std::string& plain_type() const { return op_type.empty() ? type : op_type; }
};

// One call, or the mean of several if the profiler cannot tell them apart.
struct RecordedSample {
  int64_t calls = 1;
  int64_t call_ns = 0;
  // For each step. The starts count from that of the call, and are empty if they are not known.
  std::vector<int64_t> times_ns;
  std::vector<int64_t> starts_ns;
};

struct Recording {
  // False if the steps know nothing of the ONNX file's nodes.
  bool by_node = true;
  std::vector<RecordedStep> steps;
  std::vector<RecordedSample> samples;
};

}  // namespace runoff
