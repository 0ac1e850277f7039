#include "engine/cpu/shuffle.h"

#include "engine/cpu/kernels.h"
#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"

namespace runoff::engine::cpu {
namespace {

Routine prepare(const Call& call, const Target& target) {
  const auto details = std::any_cast<Shuffle>(call.operation().details);
  const Kernel kernel = [details, &simd = target.simd](const Buffers& buffers) {
    const std::vector<int32_t>& rows = *details.rows;
    const int64_t width = details.width;
    const double cycles = copy_cycles * static_cast<double>(std::ssize(rows) * width);
    for_ranges(*buffers.pool, std::ssize(rows), cycles, [&](Range range) {
      const float zero = 0;
      for (int64_t row = range.first; row < range.last; ++row) {
        const bool is_padding = rows[row] == Shuffle::zeros;
        simd.copy({is_padding ? &zero : buffers.input<float>(0) + rows[row] * width, 0, is_padding},
                  {buffers.output<float>() + row * width, 0, 1, width});
      }
    });
  };
  return {kernel, "shuffle"};
}

}  // namespace

const FastKernel shuffle{.prepare = prepare};

}  // namespace runoff::engine::cpu
