// Works out which of the model's nodes each step of a runtime computes.
//
// A runtime names at most a few nodes for a step, often only the last. The others follow from the
// graph: a node that lies between two of a step's is in it, and so is one that feeds only a step
// which does more than its named nodes. Where that leaves doubt, the node is given to no step.
#pragma once

#include "result/profile.h"
#include "runtimes/recording.h"

namespace runoff {

struct Attribution {
  // One for each recorded step and each node of the graph, without their times.
  std::vector<StepTime> steps;
  std::vector<NodeTime> nodes;
};

Attribution attribute(const std::vector<RecordedStep>& steps, const Graph& graph);

}  // namespace runoff
