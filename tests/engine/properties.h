// What the fast kernels' tests share. Each holds a kernel against the reference kernel, over random
// networks and on every instruction set that this CPU has.
#pragma once

#include <functional>
#include <limits>

#include "engine/network.h"

namespace runoff::engine {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

// Checks the network that `build` makes from each seed, some with infinities and NaN in the input.
void check_seeds(int seeds, const std::string& method, const std::function<void(Network&)>& build,
                 Options options = {}, double tolerance = 1e-5);

std::string random_activation(Network& network, const std::string& value);
// Ends the network with some of what fusion can take.
void add_epilogue(Network& network, std::string value);
// Small enough that a sum of them all is near 1, where the activations bend.
std::string scaled_weight(Network& network, const Shape& shape, int64_t depth);

struct RandomWindow {
  Shape image, kernel, strides, dilations, pads;

  // Pooling needs padding that is smaller than the window.
  RandomWindow(Network& network, bool is_pooling);
  Attributes attributes() const;
};

Shape joined(Shape first, const Shape& second);

}  // namespace runoff::engine
