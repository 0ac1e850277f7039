// A convolution with one or two filters, such as the last of a segmenter. A vector of filters would
// be nearly all padding, so vectors run along the channels, and each result is a sum of their
// lanes.
#include "engine/cpu/packing.h"

namespace runoff::engine::cpu {
namespace {

// As [filter][tap][channel].
std::shared_ptr<const PackedWeights> pack(const Convolution& problem, const Target& target) {
  // No size of Winograd's tile, which other forms begin with.
  constexpr int64_t method = -2;
  const Filters& filters = problem.weights;
  const int64_t depth = problem.taps() * problem.channels;
  const std::vector<int64_t> form{method, problem.taps(), problem.channels, filters.filter_stride,
                                  filters.offset};
  return target.weights.get(
      filters.source, form, filters.scale, problem.filters * depth, [&](float* packed) {
        const FilterReader reader(problem);
        for (int64_t filter = 0; filter < problem.filters; ++filter) {
          reader.read({.filters = {filter, filter + 1}, .width = 1}, {0, problem.channels},
                      packed + filter * depth, problem.channels);
        }
      });
}

void compute_line(const Convolution& problem, const float* weights, const Simd& simd,
                  const Buffers& buffers, int64_t line) {
  const int64_t width = problem.width.output;
  const Epilogue epilogue = problem.epilogue(buffers).from(line * width, 0);
  for (int64_t filter = 0; filter < problem.filters; ++filter) {
    simd.convolve_dots({.image = buffers.input<float>(0) +
                                 line / problem.height.output * problem.input_steps().image,
                        .stride = problem.input_stride,
                        .channels = problem.channels,
                        .height = problem.height,
                        .width = problem.width,
                        .row = line % problem.height.output,
                        .weights = weights + filter * problem.taps() * problem.channels,
                        .epilogue = epilogue.from(0, filter)});
  }
  const Area area = problem.output_stride == problem.filters
                        ? Area{epilogue.output, 0, 1, width * problem.filters}
                        : Area{epilogue.output, problem.output_stride, width, problem.filters};
  simd.activate(problem.activation, {area.data, area.stride}, {}, area);
}

}  // namespace

bool suits_dots(const Convolution& convolution, const Simd& simd) {
  return convolution.groups == 1 && convolution.filters <= 2 && convolution.taps() > 1 &&
         convolution.channels % simd.lanes == 0 &&
         convolution.input_layout == Layout::channels_last && convolution.residual_stride == 0 &&
         !convolution.doubles_input;
}

Routine prepare_dots(const Convolution& convolution, const Target& target) {
  const auto weights = pack(convolution, target);
  const Kernel kernel = [convolution, weights, &simd = target.simd](const Buffers& buffers) {
    const double cycles = convolution.flops() / static_cast<double>(simd.lanes);
    for_ranges(*buffers.pool, convolution.batch * convolution.height.output, cycles,
               [&](Range lines) {
                 for (int64_t line = lines.first; line < lines.last; ++line) {
                   compute_line(convolution, weights->data(), simd, buffers, line);
                 }
               });
  };
  return {kernel, "dots", {}, convolution.flops(), weights->bytes};
}

}  // namespace runoff::engine::cpu
