// A pointwise Conv with one filter, on an input in the standard layout: a weighted sum of planes.
// Detectors decode their boxes so, and a change of layout would cost more than the sum.
#include "engine/cpu/convolution.h"
#include "engine/cpu/kernels.h"
#include "engine/cpu/split.h"

namespace runoff::engine::cpu {
namespace {

bool accepts(const Call& call) {
  const ops::Window window = ops::convolution_window(call);
  return convolution.accepts(call) && call.shape(1)[0] == 1 && window.height.is_single() &&
         window.width.is_single();
}

// The layout is not known when a kernel is chosen, so this one hands the other cases on.
bool reads_planes(const Call& call) {
  return call.input(0).layout == Layout::standard && !layouts_agree(call.shape(0)) &&
         !call.has(residual_slot);
}

Layouts layouts(const Call& call) {
  return reads_planes(call) ? Layouts() : convolution.layouts(call);
}

Routine prepare(const Call& call, const Target& target) {
  if (!reads_planes(call)) {
    return convolution.prepare(call, target);
  }
  const Convolution problem = describe_convolution(call);
  std::vector<float> weights = call.input(1).load().to_vector<float>();
  for (float& weight : weights) {
    weight *= problem.weights.scale[0];
  }
  // The sums of a band stay in L1 for the activation.
  constexpr int64_t band = 2048;
  const int64_t plane = problem.pixels() / problem.batch;
  const int64_t bands = divide_up(plane, band);
  const Kernel kernel = [=, &simd = target.simd](const Buffers& buffers) {
    for_ranges(*buffers.pool, problem.batch * bands, problem.flops() / 4, [&](Range range) {
      for (int64_t index = range.first; index < range.last; ++index) {
        const int64_t image = index / bands;
        const int64_t first = index % bands * band;
        const Area area{buffers.output<float>() + image * plane + first, 0, 1,
                        std::min(+band, plane - first)};
        const float* planes = buffers.input<float>(0) + image * problem.channels * plane + first;
        simd.mix_planes({planes, plane}, weights, problem.bias[0], area);
        simd.activate(problem.activation, {area.data}, {}, area);
      }
    });
  };
  return {kernel, "planar", {}, problem.flops()};
}

}  // namespace

const FastKernel planar_convolution{accepts, layouts, prepare, 1};

}  // namespace runoff::engine::cpu
