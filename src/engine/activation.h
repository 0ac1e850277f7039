// The functions that a fast kernel can apply to its results before they leave the cache.
#pragma once

namespace runoff::engine {

struct Activation {
  enum class Kind { none, clamp, sigmoid, tanh };

  Kind kind = Kind::none;
  // The bounds of `clamp`, which stands for Relu and Clip.
  float lowest = 0;
  float highest = 0;
};

}  // namespace runoff::engine
