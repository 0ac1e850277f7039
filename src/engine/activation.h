// The functions that a fast kernel can apply to its results before they leave the cache.
#pragma once

namespace runoff::engine {

// GELU's usual approximation is x / 2 * (1 + tanh(gelu_slope * (x + gelu_cube * x^3))).
inline constexpr double gelu_slope = 0.7978845608028654;
inline constexpr double gelu_cube = 0.044715;

struct Activation {
  enum class Kind {
    none,
    clamp,
    sigmoid,
    tanh,
    silu,
    hard_sigmoid,
    hard_swish,
    leaky_relu,
    gelu,
    gelu_tanh
  };

  Kind kind = Kind::none;
  // The bounds of `clamp`, which stands for Relu and Clip.
  float lowest = 0;
  float highest = 0;
  // Of the line in `hard_sigmoid` and `hard_swish`, and of the negative side of `leaky_relu`.
  float slope = 0;
  float intercept = 0;

  // Such a one is applied to results that have just been stored. The others are cheap enough for
  // every kernel to apply in its registers.
  bool takes_own_pass() const { return kind != Kind::none && kind != Kind::clamp; }
};

}  // namespace runoff::engine
