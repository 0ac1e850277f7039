// The copy between the standard layout and channels-last: a transposition of each image.
#include "engine/cpu/convolution.h"
#include "engine/cpu/split.h"
#include "engine/ops/axes.h"

namespace runoff::engine {
namespace {

struct Transposition {
  // Pixels that are copied together, so that both sides use whole cache lines.
  static constexpr int64_t band = 16;

  ops::AxisSplit sizes;
  cpu::ImageSteps from, to;

  void operator()(const Buffers& buffers) const {
    const int64_t bands = divide_up(sizes.inner, band);
    const auto cycles = static_cast<double>(sizes.outer * sizes.size * sizes.inner);
    cpu::for_ranges(*buffers.pool, sizes.outer * bands, cycles, [&](cpu::Range range) {
      for (int64_t index = range.first; index < range.last; ++index) {
        const int64_t image = index / bands;
        const int64_t first = index % bands * band;
        copy_band(buffers.input<float>(0) + image * from.image + first * from.pixel,
                  buffers.output<float>() + image * to.image + first * to.pixel,
                  std::min(band, sizes.inner - first));
      }
    });
  }

  void copy_band(const float* source, float* target, int64_t pixels) const {
    for (int64_t channel = 0; channel < sizes.size; ++channel) {
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        target[channel * to.channel + pixel * to.pixel] =
            source[channel * from.channel + pixel * from.pixel];
      }
    }
  }
};

Routine prepare(const Call& call, const Target& /*target*/) {
  const ops::AxisSplit sizes = ops::split_at(call.shape(0), 1);
  const auto steps = [&](const Value& value) {
    return cpu::ImageSteps::of(value.layout, sizes.size, sizes.inner, value.pixel_stride());
  };
  return {Transposition{sizes, steps(call.input(0)), steps(call.output())}, "layout"};
}

}  // namespace

// Only the layout pass makes such operations, after the other questions have been settled.
const FastKernel layout_change{.prepare = prepare};

}  // namespace runoff::engine
