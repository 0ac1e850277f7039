// Reads what ONNX Runtime's profiler writes, and traces its kernels to the model's nodes.
#pragma once

#include <string_view>

#include "graph/graph.h"
#include "runtimes/recording.h"

namespace runoff::ort {

// "cuda" for "CUDAExecutionProvider".
std::string device_of(const std::string& provider);

// A sample for each whole call after the first `warmup`. Kernels inside an If, a Loop or a Scan are
// part of that step. Throws Error if the text is not such a profile.
Recording read_profile(std::string_view profile, int64_t warmup);

// Fills in which nodes each step computes. `optimized` is the graph as the session saved it, and
// may be empty.
void trace_steps(std::vector<RecordedStep>& steps, const Graph& original, const Graph& optimized);

}  // namespace runoff::ort
