// From a profiler's recording to the times of steps, nodes and operator types.
#pragma once

#include "result/profile.h"
#include "runtimes/recording.h"

namespace runoff {

// `graph` is that of the ONNX file which the contestant was given.
Breakdown break_down(const Recording& recording, const Graph& graph);

// Counts its steps.
Placement placement_in(const Breakdown& breakdown);

}  // namespace runoff
