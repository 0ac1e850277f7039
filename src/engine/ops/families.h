// The operators, by the file that defines them. A row gives the name, the first opset, the most
// inputs, the definition and its traits.
#pragma once

#include "engine/operator.h"

namespace runoff::engine::ops {

using Operators = std::vector<Operator>;

inline constexpr Traits elementwise{.is_elementwise = true};
inline constexpr Traits internal{.is_internal = true};

Operators activation_operators();
Operators attention_operators();
Operators casting_operators();
Operators control_operators();
Operators convolution_operators();
Operators detection_operators();
Operators einsum_operators();
Operators elementwise_operators();
Operators gathering_operators();
Operators generation_operators();
Operators indexing_operators();
Operators linear_attention_operators();
Operators logic_operators();
Operators loss_operators();
Operators matrix_operators();
Operators normalization_operators();
Operators padding_operators();
Operators pooling_operators();
Operators quantization_operators();
Operators rearranging_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators reshaping_operators();
Operators resize_operators();
Operators sampling_operators();
Operators scattering_operators();
Operators searching_operators();
Operators sequence_operators();
Operators signal_operators();
Operators softmax_operators();
Operators unary_operators();

}  // namespace runoff::engine::ops
