// Depthwise convolution: a vector holds neighbouring channels, each with its own filter.
#include "engine/cpu/packing.h"
#include "engine/cpu/sliding.h"

namespace runoff::engine::cpu {

Routine prepare_depthwise(const Convolution& convolution, const Target& target) {
  const int64_t channels = convolution.groups;
  const int64_t padded = round_up(channels, target.simd.lanes);
  const Filters& filters = convolution.weights;
  // As one panel of all the filters.
  const auto weights = target.weights.get(
      filters.source, {padded}, filters.scale, convolution.taps() * padded, [&](float* packed) {
        const FilterReader reader(convolution);
        reader.read({.filters = {0, channels}, .width = padded}, {0, 1}, packed, padded);
        reader.release_all();
      });
  const Kernel kernel = [convolution, weights, &simd = target.simd](const Buffers& buffers) {
    const WindowRow first{.image = buffers.input<float>(0),
                          .stride = convolution.input_stride,
                          .channels = convolution.groups,
                          .height = convolution.height,
                          .width = convolution.width,
                          .weights = weights->data(),
                          .epilogue = convolution.epilogue(buffers)};
    slide(simd.depthwise, first, convolution.batch, simd.lanes, *buffers.pool);
  };
  return {kernel, "depthwise", {}, convolution.flops(), weights->bytes};
}

}  // namespace runoff::engine::cpu
