// Softmax in the standard layout.
#include "engine/cpu/kernels.h"
#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cpu {
namespace {

Routine prepare(const Call& call, const Target& target) {
  // Lines that run across memory are taken this many at a time.
  constexpr int64_t band = 256;
  constexpr double cycles_per_element = 2;
  const ops::AxisSplit lines = ops::softmax_lines(call);
  const int64_t bands = divide_up(lines.inner, band);
  const double cycles = cycles_per_element * static_cast<double>(element_count(call.shape(0)));
  const Kernel kernel = [=, &simd = target.simd](const Buffers& buffers) {
    for_ranges(*buffers.pool, lines.outer * bands, cycles, [&](Range range) {
      for (int64_t index = range.first; index < range.last; ++index) {
        const int64_t column = index % bands * band;
        const int64_t first = index / bands * lines.size * lines.inner + column;
        simd.softmax(buffers.input<float>(0) + first,
                     {buffers.output<float>() + first, lines.inner, lines.size,
                      std::min(+band, lines.inner - column)});
      }
    });
  };
  return {kernel, "softmax"};
}

}  // namespace

const FastKernel softmax{accepts_all, standard_layouts, prepare};

}  // namespace runoff::engine::cpu
