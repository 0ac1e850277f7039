// How a GridSample reads between and beyond the pixels.
#pragma once

#include "engine/operator.h"

namespace runoff::engine::ops {

struct GridSampling {
  enum class Mode { linear, nearest, cubic };
  enum class Beyond { zeros, border, reflection };

  Mode mode = Mode::linear;
  Beyond beyond = Beyond::zeros;
  bool aligns_corners = false;

  static GridSampling of(const Call& call);
};

}  // namespace runoff::engine::ops
