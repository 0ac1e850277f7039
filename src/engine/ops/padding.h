// What a Pad does to each axis.
#pragma once

#include "engine/operator.h"

namespace runoff::engine::ops {

struct Padding {
  // As ONNX names them.
  enum class Mode { constant, reflect, edge, wrap };

  Mode mode = Mode::constant;
  // For each axis. A negative amount crops.
  Shape before;
  Shape after;
  // Nothing if it is computed in the run.
  std::optional<float> value;
};

// Reads and checks the node.
Padding padding_of(const Call& call);

}  // namespace runoff::engine::ops
