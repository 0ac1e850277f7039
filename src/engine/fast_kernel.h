// A fast kernel's contract with the passes and the planner. It computes what the operator's
// reference kernel does, for the uses that it accepts.
#pragma once

#include "engine/operator.h"

namespace runoff::engine {

class Device;
class WeightCache;
namespace cpu {
struct Simd;
}

// What a plan is made for. All of it outlives the plan.
struct Target {
  const cpu::Simd& simd;
  ThreadPool& pool;
  WeightCache& weights;
  // Forces a method on the convolutions that it suits: 0 for direct, or Winograd's tile size.
  std::optional<int64_t> winograd_tile;
  // Runs neighbouring convolutions band by band even where that is not expected to pay.
  bool always_chain = false;
  Device* device = nullptr;
};

struct Layouts {
  std::vector<Layout> inputs;  // By slot. Those past the end are standard.
  Layout output = Layout::standard;
};

struct FastKernel {
  bool (*accepts)(const Call&);
  // The layouts that it wants, given those that its inputs now have.
  Layouts (*layouts)(const Call&);
  // The routine has no kernel if nesting has left nothing to do.
  Routine (*prepare)(const Call&, const Target&);
  // Set if the kernel applies Operation::fused, whose channels lie on this axis of the output
  // (negative from the end). In a run, such a kernel reads only its first input and the residual:
  // it has packed the rest.
  std::optional<int64_t> fused_axis;
  // Whether the output may take the memory of an input of its own type and layout.
  bool may_overwrite = false;
};

// Null if only the reference kernel can run it.
const FastKernel* find_fast_kernel(const Call& call);
// For an operation that copies its input to an output of the other layout.
extern const FastKernel layout_change;

}  // namespace runoff::engine
