// The inner loops of one instruction set, gathered for the choice at run time.
#include "engine/cpu/simd/vector.h"

namespace runoff::engine::cpu::RUNOFF_SIMD {

extern const Simd table;
constinit const Simd table{
    .name = HWY_STR(RUNOFF_SIMD),
    .lanes = lanes,
    .panel_columns = panel_vectors * lanes,
    .most_paired_vectors = most_paired_vectors,
    // Two FMA units. At 512 bits, some cores have one, and the others lower their clock.
    .multiplies_per_cycle = std::min<double>(2 * lanes, 18),
    .multiply = multiply,
    .multiply_streams = multiply_streams,
    .multiply_sparse = multiply_sparse,
    .mark_nonzeros = mark_nonzeros,
    .are_finite = are_finite,
    .max_pool = max_pool,
    .average_pool = average_pool,
    .depthwise = depthwise,
    .convolve_dots = convolve_dots,
    .convolve_strip = convolve_strip,
    .activate = activate,
    .combine = combine,
    .fill_where = fill_where,
    .mix_planes = mix_planes,
    .softmax = softmax,
    .reduce_line = reduce_line,
    .normalize = normalize,
    .add_to_scores = add_to_scores,
    .exponentiate = exponentiate,
    .mix_pixels = mix_pixels,
    .copy = copy,
    .transpose = transpose,
    .interleave_three = interleave_three,
    .resize_row = resize_row,
    .winograd = winograd,
};

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
