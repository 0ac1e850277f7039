// A network from a list of layers, such as "conv:16,relu,maxpool,flatten,dense:64".
#pragma once

#include "training/draft.h"

namespace runoff::training {

inline constexpr size_t max_layers = 1000;

// A value, and the shape of one example in it: [features], [tokens, features] or
// [channels, height, width].
struct Flow {
  std::string name;
  Shape shape;
};

// Throws InputError, naming the layer. A dense layer's weights suit the activation after it.
Flow add_layers(Draft& draft, Flow flow, const std::string& list);
// Ends a network in `width` scores, unless its list does so already.
Flow add_network(Draft& draft, Flow flow, const std::string& list, int64_t width);

bool takes_tokens(const std::string& list);

}  // namespace runoff::training
