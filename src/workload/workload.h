// The inputs that every contestant gets, and the outputs that are compared.
#pragma once

#include "graph/graph.h"
#include "os/file.h"
#include "workload/shape_spec.h"

namespace runoff {

inline constexpr uint64_t max_sample_bytes = uint64_t{8} << 30U;

struct WorkloadRequest {
  std::vector<ShapeSpec> shapes;
  std::vector<std::string> inputs;
  std::vector<std::string> expected;
  // An .npz of inputs that came with the model.
  Path example;
  uint64_t seed = 0;
};

struct Workload {
  // As the model declares them.
  std::vector<ValueInfo> inputs;
  // The outputs that are plain tensors, and the others.
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> left_out;
  // Each holds every input, in order.
  std::vector<TensorSet> samples;
  // One for each sample, or none.
  std::vector<TensorSet> expected;
  // The inputs for which no data was given.
  std::vector<std::string> generated;
  // What was assumed or converted.
  std::vector<std::string> notes;

  bool synthetic() const { return !generated.empty(); }
  // The first sample of each combination of shapes.
  std::vector<size_t> distinct_shapes() const;
  // Whether every runtime can be told to specialise for one set of shapes.
  bool can_fix_shapes() const;
};

// A graph without nodes serves where only the signature is known.
Workload build_workload(const Graph& graph, const WorkloadRequest& request);

}  // namespace runoff
